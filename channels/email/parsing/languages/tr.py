"""Turkish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?posta|mesaj|ileti",
    self_reference=r"bu (?:e-?posta|mesaj|ileti)",
    external=r"(?:kurum|kuruluş|şirket|organizasyon)\w* dışı|harici (?:gönder|e-?posta|kaynak)|dış kaynak",
    caution=r"dikkat|uyarı",
    link=r"bağlantı|link|ekler|gönder[ei]",
    advice=r"tıklamayın|açmayın|dikkatli olun",
    conditional=r"değilseniz|aldıysanız|ulaştıysa|alırsanız",
    confidential=r"gizli",
    recipient=r"alıcı|muhatab",
    misdelivery=r"yanlışlıkla|hataen",
    legal=r"sorumlulu\w+ kabul etme|(?:kopyalan|dağıtıl).{0,120}yasak",
    fraud=r"dolandırıcı|sahte|oltalama|şüpheli",
    credentials=r"banka bilgi|hesap (?:bilgi|numara)|şifre|iban",
    policy=r"asla.{0,80}(?:istemeyiz|değiştirmeyiz|talep etmeyiz)",
    verification=r"(?:ödeme|transfer) yapmadan önce",
    personal=r"(?:ben|benim|bana|biri|birisi|dün|bugün|istiyorum|\w+[dt][ıiuü]m|hesabım\w*|kartım\w*)\b",
    threat=r"yasal işlem|dava aç",
    possibility=r"\w+[ae]bilir",
    deadline=r"gün içinde|yarın",
    form=r"formu|yeni mesaj",
    message_label=r"mesaj(?:ınız)?|soru(?:nuz)?",
    subject_label=r"konu",
    contact_label=r"ad(?:ınız)?(?: soyad)?|soyad|isim|e-posta(?: adresi)?|telefon|şirket|ülke",
    metadata_label=r"onay|ip adresi",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"ofis dışında|ofiste (?:değilim|olmayacağım)",
    away=r"izinde|izinli|tatilde|seyahatte",
    automatic=r"otomatik (?:bir )?(?:yanıt|cevap)",
    formula=r"acil (?:durum|konu)|döndüğümde|dönüşümde|sınırlı|(?:mesajınız|e-postanız) için teşekkür",
    referral=r"ile iletişime|ulaşabilir",
    request=r"sipariş|iade|kargo|teslim|iptal",
    vocabulary="acil arasında bir cevap* çalışmalar değilim dışında* durum* dön* ederim erişim* geçebilir* için "
    "ile iletişime iyi izin* kadar konu* lütfen merhaba mesaj* ofis* olaca* olmayacağım otomatik posta* saygılar* "
    "seyahatte* sınırlı tarih* tatilde* teşekkür* ulaşabilir* yanıt* yıllık",
)
