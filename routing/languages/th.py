"""Thai. Written by a model."""

from routing.languages.patterns import CourtesyPatterns, LanguagePatterns, QuestionPatterns

PATTERNS = LanguagePatterns(
    courtesy=CourtesyPatterns(
        greeting=r"(?:สวัสดี|หวัดดี)(?:ครับ|ค่ะ|คะ|จ้า)?",
        closing=r"(?:ขอบคุณ|ขอบใจ|โอเค|รับทราบ|เข้าใจแล้ว)(?:มาก|ๆ|เลย|นะ|ครับ|ค่ะ|คะ)*|ขอแสดงความนับถือ",
        affirmation=r"ใช่(?:แล้ว)?|ถูกต้อง|ยืนยัน|ตกลง|โอเค",
        affirmation_filler=r"ครับ|ค่ะ|ขอบคุณ",
    ),
    questions=QuestionPatterns(
        question=(
            r"(?:ไหม|มั้ย|หรือไม่|หรือเปล่า|หรือยัง|อะไร|ไหน)(?:บ้าง|ครับ|คะ|ค่ะ)*\W{0,3}$|อย่างไร|"
            r"ยังไง|เท่าไห?ร|เมื่อไห?ร|กี่(?!ยว)"
        ),
    ),
)
