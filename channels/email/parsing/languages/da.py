"""Danish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail|besked|meddelelse|oplysninger",
    self_reference=r"denne (?:e-?mail|mail|besked|meddelelse)",
    external=r"uden for|udefra|ekstern(?: (?:afsender|kilde|e-?mail|mail)|\W*$)",
    caution=r"advarsel|obs\b|forsigtig|vær opmærksom|pas på",
    link=r"links?\b|vedhæft|afsender",
    advice=r"(?:klik|åbn) (?:ikke|aldrig)|undlad|medmindre|vær forsigtig",
    conditional=r"(?:hvis|såfremt) (?:du|de|i)\b",
    confidential=r"fortrolig",
    recipient=r"(?:rette|tiltænkte|tilsigtede) modtager|adressat",
    misdelivery=r"ved en fejl|fejlagtigt",
    legal=r"uautoriseret.{0,120}forbudt|miljøet.{0,60}printer",
    fraud=r"\w*svindel|bedrageri|phishing|mistænkelig",
    credentials=r"bankoplysninger|kontooplysninger|kontonummer|adgangskode|mitid",
    policy=r"vi (?:vil|beder|ændrer|spørger) aldrig",
    verification=r"(?:før|inden) du|ring til os",
    personal=r"(?:jeg|mig|min|mit|mine|nogen har|i går|i dag|vi har|stjålet|hacket)\b",
    threat=r"retslige skridt|sagsanlæg|politianmeld",
    possibility=r"kan\b",
    deadline=r"inden (?:for )?\w+ dage|i morgen",
    form=r"\w*formular|ny besked",
    message_label=r"(?:din )?besked|spørgsmål|henvendelse",
    subject_label=r"emne",
    contact_label=r"fra|(?:for|efter)?navn|e-mailadresse|telefon(?:nummer)?|virksomhed|landekode",
    metadata_label=r"samtykke|ip-adresse",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"ikke på kontoret|(?:ude af|væk fra) kontoret",
    away=r"fravær|ferie|bortrejst|barsel|ikke til stede",
    automatic=r"automatisk svar|autosvar",
    formula=r"(?:hastende|akutte) henvend|hastesager|begrænset|når jeg er tilbage|tak for din",
    referral=r"kontakte?\b(?! mig)",
    request=r"bestil|ordre|refu[ns]|pakke|lever|annull",
    vocabulary="adgang akutte automatisk autosvar barsel begrænset besked besvare* bortrejst den din ferie for "
    "fra fravær* haste* hej henvend* hilsen holder igen ikke indtil jeg kan kontakt* kontoret mail* med når stede "
    "svar* tak til tilbage ude ved vender venlig* væk",
)
