"""Ukrainian. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"привіт|вітаю|добрий (?:день|вечір)|доброго (?:дня|ранку)",
        closing=r"(?:дуже |щиро )?дякую(?: за (?:допомогу|відповідь))?|зрозуміло|з повагою|до побачення",
        affirmation=r"так|підтверджую|це я",
        affirmation_filler=r"будь ласка|дякую",
    ),
)
