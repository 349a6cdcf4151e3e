"""Korean terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"메일|메시지",
    self_reference=r"(?:이|본) ?(?:이?메일|메시지)",
    external=r"외부(?:에서|로부터| ?메일| ?발신)",
    caution=r"주의|경고",
    link=r"링크|첨부|발신자",
    advice=r"(?:클릭하지|열지|열람하지) ?마|주의하",
    conditional=r"경우",
    confidential=r"기밀|비밀 ?정보|영업 ?비밀",
    recipient=r"수신[자인]",
    misdelivery=r"잘못 (?:전송|수신|전달)",
    legal=r"(?:배포|복사).{0,40}금지",
    fraud=r"사기|피싱|의심",
    credentials=r"계좌|비밀번호",
    policy=r"절대.{0,40}(?:요구|변경|요청)하지 않",
    verification=r"(?:송금|입금) ?전",
    personal=r"제가|저는|누군가|어제|오늘|당했",
    threat=r"법적 조치|소송",
    possibility=r"수 있",
    deadline=r"\d+일 (?:이내|안에)|내일",
    form=r"양식",
    message_label=r"문의 ?내용|메시지|내용",
    subject_label=r"제목",
    contact_label=r"이름|성명|이메일|전화번호|연락처|회사명",
    metadata_label=r"ip ?주소",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"부재 ?중|사무실을 비",
    away=r"휴가|출장",
    automatic=r"자동 ?(?:회신|응답)",
    formula=r"긴급한|급한|급하신|복귀 ?후",
    referral=r"(?:에게|께|로) 연락",
    request=r"주문|환불|반품|배송|택배|취소",
    vocabulary="년* 월* 일* 부재* 중* 사무실* 비* 휴가* 출장* 자동* 회신* 응답* 긴급* 급한 급하신 용무* 경우* "
    "복귀* 후* 안녕하세요 감사합니다 연락* 답변* 바랍니다 드리겠습니다 주시기 현재 메일* 확인* 예정* 저는",
)
