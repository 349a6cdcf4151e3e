"""Indonesian. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"(?:halo|hai|selamat (?:pagi|siang|sore|malam))(?: kak| min)?",
        closing=r"(?:terima ?kasih|makasih)(?: banyak| ya| kak)*(?: atas bantuannya)?|baik|oke|hormat saya",
        content_word=r"\b(?:tidak|belum|bukan|tapi|tolong)\b",
        affirmation=r"i?ya|benar|betul|setuju|itu saya",
        affirmation_filler=r"terima kasih",
    ),
    questions=QuestionPatterns(
        conjunction=r"tapi|karena",
    ),
)
