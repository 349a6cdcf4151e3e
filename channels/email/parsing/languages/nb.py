"""Norwegian terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?post|melding|informasjon",
    self_reference=r"denne (?:e-?post|melding)",
    external=r"utenfor|utenfra|ekstern(?: (?:avsender|kilde|e-?post)|\W*$)",
    caution=r"advarsel|obs\b|forsiktig|vær oppmerksom|pass opp",
    link=r"lenke|linker|vedlegg|avsender",
    advice=r"ikke (?:klikk|åpne|trykk)\b|(?:klikk|åpne) ikke|med mindre|vær forsiktig",
    conditional=r"(?:hvis|dersom|om) (?:du|dere)\b",
    confidential=r"konfidensiell|taushetsbelagt|fortrolig",
    recipient=r"(?:rette?|tiltenkte?) mottaker|adressat",
    misdelivery=r"ved en feil|feilaktig|feilsendt",
    legal=r"uautorisert.{0,120}forbudt|miljøet.{0,60}skriver ut",
    fraud=r"\w*svindel|bedrageri|phishing|mistenkelig",
    credentials=r"bankopplysninger|kontoopplysninger|kontonummer|betalingsinformasjon|passord|bankid",
    policy=r"vi (?:vil|ber|endrer|spør) aldri",
    verification=r"før (?:du|dere)|ring oss",
    personal=r"(?:jeg|meg|min|mitt|mine|noen har|i går|i dag|vi har|stjålet|hacket)\b",
    threat=r"rettslige skritt|søksmål|politianmeld",
    possibility=r"kan\b",
    deadline=r"innen \w+ dager|i morgen",
    form=r"\w*skjema|ny melding",
    message_label=r"(?:din )?melding|spørsmål|henvendelse|kommentar",
    subject_label=r"emne",
    contact_label=r"fra|(?:for|etter)?navn|e-post(?:adresse)?|telefon(?:nummer)?|firma|land(?:skode)?",
    metadata_label=r"samtykke|ip-adresse",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"ikke på kontoret|(?:ute av|borte fra) kontoret|fraværsmelding",
    away=r"fravær|ferie|bortreist|permisjon|ikke til ?stede",
    automatic=r"automatisk svar|autosvar",
    formula=r"hastesaker|(?:hvis|dersom) det haster|begrenset|når jeg er tilbake|takk for (?:din|e-?post|henvend)",
    referral=r"kontakte?\b(?! meg)",
    request=r"bestil|ordre|refu[ns]|pakke|lever|kansell",
    vocabulary="automatisk autosvar begrenset borte bortreist den dersom det din ferie for fra fram fravær* frem "
    "før har haste* hei henvend* hilsen hvis igjen ikke jeg kan kontakt* kontoret med når permisjon post* stede "
    "svar* takk til tilbake tilgang tilstede ute ved vennlig*",
)
