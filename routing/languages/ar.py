"""Arabic. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=(
            r"مرحبا|[أا]هلا(?: وسهلا)?|السلام عليكم(?: ورحمة الله(?: وبركاته)?)?|(?:صباح|مساء) الخير|"
            r"تحية طيبة(?: وبعد)?"
        ),
        closing=(
            r"و?شكرا(?: جزيلا| لكم?)*(?: على (?:المساعدة|الرد))?|[أا]شكركم?|جزاكم? الله خيرا|تمام|"
            r"حسنا|ممتاز|(?:مع )?(?:خالص |أطيب )?(?:التحية|التحيات|تحياتي|الشكر)|مع السلامة"
        ),
        affirmation=r"نعم|[أا]جل|[أا]يو[اهة]|صحيح|موافقة?|[أا]ؤكد|هذا [أا]نا",
        affirmation_filler=r"من فضلك|شكرا",
    ),
    questions=QuestionPatterns(
        question=r"^و?(?:هل|كيف|متى|[أا]ين|لماذا|ماذا|كم)\b",
        conjunction=r"و?لكن|و[إا]لا",
    ),
)
