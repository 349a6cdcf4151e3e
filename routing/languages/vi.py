"""Vietnamese. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"(?:xin )?chào(?: bạn| shop| anh| chị)*",
        closing=r"(?:xin )?c[ảá]m ơn(?: bạn| shop| anh| chị| rất| nhiều| nhé| ạ)*|trân trọng|tạm biệt",
        affirmation=r"vâng|đúng(?: rồi| vậy)?|đồng ý|(?:tôi )?xác nhận",
        affirmation_filler=r"dạ|ạ|là tôi|cảm ơn",
    ),
    questions=QuestionPatterns(
        conjunction=r"và|nhưng|vì",
    ),
)
