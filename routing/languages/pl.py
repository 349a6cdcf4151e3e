"""Polish. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"cześć|witam|dzień dobry|dobry wieczór|szanowni państwo",
        closing=(
            r"(?:bardzo |z góry )?dzięk(?:uję|i)(?: bardzo)?(?: za (?:pomoc|odpowiedź))?|rozumiem|"
            r"pozdrawiam|z poważaniem|do widzenia"
        ),
        content_word=r"\b(?:nie|ale|mój|moj[ae]|proszę)\b",
        affirmation=r"tak|zgadza się|potwierdzam",
        affirmation_filler=r"to ja|proszę|dziękuję",
    ),
    questions=QuestionPatterns(
        conjunction=r"ale|bo|inaczej",
    ),
)
