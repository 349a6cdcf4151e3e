"""Czech terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|zpráv|informace",
    self_reference=r"(?:tento|tato) (?:e-?mail|zpráva)",
    external=(
        r"mimo (?:vaši |naši )?(?:organizaci|společnost)|zvenčí|externí(?:ho)?(?: (?:odesílatel|zdroj|e-?mail)|\W*$)"
    ),
    caution=r"pozor|upozornění|varování",
    link=r"odkaz|příloh|odesílatel",
    advice=r"neklikejte|neotv[ií]rejte|neotevírejte|buďte",
    conditional=r"(?:pokud|jestliže) (?:jste|nejste|obdržíte)",
    confidential=r"důvěrn",
    recipient=r"adresát|zamýšlen\w+ příjemc",
    misdelivery=r"omylem|nedopatřením",
    legal=r"(?:šíření|kopírování).{0,120}zakázán|zapsan\w+ v obchodním rejstříku",
    fraud=r"podvod|phishing|podezřel",
    credentials=r"čísl\w+ účtu|bankovní\w* (?:údaj|spojení)|hesl",
    policy=r"nikdy (?:\w+ ){0,2}(?:nežádáme|neměníme|nepožadujeme|nezměníme|nebudeme)",
    verification=r"před (?:provedením|odesláním|platbou)",
    personal=r"(?:já|mi|mě|můj|moje|jsem|jsme|někdo|včera|dnes|chci)\b",
    threat=r"právní kroky|žalob|trestní oznámení",
    possibility=r"může|mohou",
    deadline=r"do \d+ dn|zítra",
    form=r"formulář|nová zpráva",
    message_label=r"(?:vaše )?zpráva|dotaz|text zprávy",
    subject_label=r"předmět",
    contact_label=r"od|jméno(?: a příjmení)?|příjmení|telefon|firma|země",
    metadata_label=r"souhlas|ip adresa",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"mimo kancelář",
    away=r"nepřítom|na dovolené|služební cestě",
    automatic=r"automatická odpověď",
    formula=r"naléhavých|urgentních|po (?:svém |mém )?návratu|omezený\w* přístup|děkuji za (?:\w+ )?(?:zprávu|e-)",
    referral=r"kontaktujte(?! m)|obra[cť]\w+",
    request=r"objednáv|vrácení|balík|zásilk|doruč|zruš",
    vocabulary="automatická budu cestě den dobrý dovolen* děkuji jsem kancelář* kontaktujte mail* mimo mém "
    "naléhav* nepřítom* návratu obracejte obraťte odpov* omezen* pozdrav* prosím případ* přístup* služební svém "
    "urgentn* vaši vrátím váš vám včetně zprávu",
)
