"""Dutch terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail\b|bericht|informatie",
    self_reference=r"(?:deze|dit) (?:e-?mail|mail|bericht)",
    external=r"buiten (?:de|onze|uw|je|het) |van buiten|extern(?:e (?:afzender|e-?mail|mail|bron)|\W*$)",
    caution=r"let op|waarschuwing|opgelet|pas op|voorzichtig|wees alert",
    link=r"links?\b|bijlage|afzender",
    advice=r"klik (?:niet|nooit|alleen)|open geen|tenzij|wees",
    conditional=r"(?:als|indien|mocht) (?:u|je)\b|bij twijfel",
    confidential=r"vertrouwelijk",
    recipient=r"geadresseerde|(?:bedoelde|beoogde) ontvanger",
    misdelivery=r"abusievelijk|per (?:abuis|vergissing|ongeluk)|ten onrechte",
    legal=(
        r"(?:openbaarmaking|verspreiding).{0,120}(?:niet toegestaan|verboden)|aanvaardt geen|geen rechten.{0,30}ontle"
        r"|milieu.{0,60}print"
    ),
    fraud=r"\w*fraude|oplicht|phishing|verdacht",
    credentials=r"bankgegevens|(?:bank)?rekeningnummer|wachtwoord|inloggegevens|iban",
    policy=r"(?:wij|we) (?:zullen|vragen|wijzigen|veranderen).{0,80}nooit",
    verification=r"voordat (?:u|je)|bel ons",
    personal=r"(?:ik|mij|mijn|iemand|gisteren|vandaag|(?:wij|we) (?:hebben|zijn)|gehackt|gestolen)\b",
    threat=r"(?:juridische|gerechtelijke) stappen|rechtszaak|aangifte",
    possibility=r"(?:kan|kunnen)\b",
    deadline=r"binnen \w+ (?:dagen|weken)|uiterlijk",
    rhetorical_question=r"wist (?:u|je) dat",
    form=r"\w*formulier|nieuw bericht",
    message_label=r"(?:uw |je )?(?:bericht|vraag)|berichttekst|opmerking(?:en)?",
    subject_label=r"onderwerp",
    contact_label=r"van|(?:voor|achter)?naam|e-mailadres|telefoon(?:nummer)?|bedrijf(?:snaam)?|land(?:code)?",
    metadata_label=r"toestemming|ip-adres",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"niet (?:aanwezig )?op kantoor|momenteel afwezig",
    away=r"afwezig|(?:met|op) (?:vakantie|verlof)|niet (?:aanwezig|bereikbaar)",
    automatic=r"automatisch (?:antwoord|bericht)",
    formula=r"(?:dringende|urgente) (?:zaken|vragen)|bij spoed|terugkomst|terugkeer|beperkte? toegang|doorgestuurd"
    r"|dank\w* voor (?:uw|je) (?:bericht|e?-?mail)",
    referral=r"contact op\w* met|terecht bij|mailen naar",
    request=r"bestel|terugbetal|pakket|lever|bezorg|annul|opzeg",
    vocabulary="aanwezig afwezig* antwoord automatisch beantwoord* bedankt ben beperkt* bereikbaar bericht* beste "
    "bij collega contact dan dank dit doorgestuurd dringend* een geen gelezen groet* hallo heb kantoor kun kunt "
    "lees mail* met mijn mogelijk momenteel naar neem niet opnemen reageer snel spoed* terecht terug* toegang tot "
    "urgent* vakantie van vanaf verlof voor vragen vriendelijke weer wordt zaken zal",
)
