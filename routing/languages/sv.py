"""Swedish."""

from routing.languages.patterns import LanguagePatterns, MailPatterns

PATTERNS = LanguagePatterns(mail=MailPatterns(subject_prefix=r"sv"))
