"""Turkish. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"merhaba(?:lar)?|selam(?:lar)?|günaydın|[iı]yi (?:günler|akşamlar)|sayın(?: yetkili)?",
        closing=(
            r"(?:(?:yardım|cevab|ilg)\w{0,6} için )?(?:çok |şimdiden )?(?:te[şs]ekkür(?:ler| ederim)|"
            r"sağ ?ol(?:un)?)|tamam(?:dır)?|anladım|harika|saygılar(?:ımla)?|iyi çalışmalar|"
            r"kolay gelsin"
        ),
        content_word=r"\b(?:değil|yok|hayır|ama|lütfen)\b",
        affirmation=r"evet|doğru|tamam|onaylıyorum|ben(?:dim|im)",
        affirmation_filler=r"lütfen|teşekkürler",
    ),
    questions=QuestionPatterns(
        question=r"\bm[ıiuü](?:s[ıiuü]n[ıiuü]z|y[ıiuü][mz])\b|\bm[ıiuü]\W{0,3}$",
        conjunction=r"ve|ama|yoksa|çünkü",
    ),
)
