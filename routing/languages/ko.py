"""Korean. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"안녕하(?:세요|십니까)",
        closing=(
            r"(?:정말 |답변 )?(?:감사(?:합니다|해요|드립니다)|고맙습니다|고마워요?)|알겠(?:습니다|"
            r"어요)|수고하세요"
        ),
        affirmation=r"네|예|맞(?:아요|습니다)",
        affirmation_filler=r"감사합니다",
    ),
    questions=QuestionPatterns(
        question=r"(?:나요|까요|[인한은]가요|[습합입됩]니까)\W{0,3}$",
    ),
)
