"""Hindi. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"नमस्ते|नमस्कार|हेलो|namaste",
        closing=r"(?:आपका )?(?:बहुत )*(?:धन्यवाद|शुक्रिया)|ठीक है|सादर|dhanyavaa?d|shukriya",
        affirmation=r"हाँ|हां|ठीक है|सही है|haan",
        affirmation_filler=r"जी|धन्यवाद|ji",
    ),
    questions=QuestionPatterns(
        conjunction=r"और|लेकिन|वरना|क्योंकि",
    ),
)
