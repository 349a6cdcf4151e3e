"""Swedish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?post|mejl|mail|meddelande|information",
    self_reference=r"(?:detta|denna|det här) (?:e-?post|mejl|mail|meddelande)",
    external=r"utanför|utifrån|extern(?:t? (?:avsändare|källa|e-?post|mejl|mail)|t?\W*$)",
    caution=r"varning|obs\b|observera|se upp|försiktig",
    link=r"länk|bilag|bifogade|avsändare",
    advice=r"(?:klicka|öppna) (?:inte|aldrig|inga)|såvida|var försiktig",
    conditional=r"om (?:du|ni)\b",
    confidential=r"konfidentiell|sekretess",
    recipient=r"avsedda? (?:\w+ )?(?:mottagare|för)|adressat",
    misdelivery=r"av misstag|felaktigt",
    legal=r"obehörig.{0,120}förbjud|miljön.{0,60}skriver ut|behandlar (?:vi )?(?:dina )?personuppgifter",
    fraud=r"bedräg|bedrag|bluff|nätfiske|misstänk",
    credentials=r"bankuppgifter|kontouppgifter|kontonummer|betalningsuppgifter|lösenord|bankid",
    policy=r"vi (?:kommer|ber|ändrar|frågar|begär) aldrig",
    verification=r"innan (?:du|ni)|ring oss",
    personal=r"(?:jag|mig|min|mitt|mina|någon har|igår|idag|vi har|stulet|kapat)\b",
    threat=r"rättsliga åtgärder|polisanmäl",
    possibility=r"kan\b",
    deadline=r"inom \w+ dagar|i ?morgon",
    form=r"\w*formulär|nytt meddelande",
    message_label=r"(?:ditt )?meddelande|fråga|kommentar|ärende",
    subject_label=r"ämne",
    contact_label=r"från|(?:för|efter)?namn|e-post(?:adress)?|telefon(?:nummer)?|företag|land(?:skod)?",
    metadata_label=r"samtycke|ip-adress",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"inte på kontoret|borta från kontoret|frånvaromeddelande",
    away=r"frånvar|semester|ledig\b|bortrest|tjänsteresa",
    automatic=r"automatiskt svar|autosvar",
    formula=r"(?:brådskande|akuta) (?:ärende|fråg)|begränsad|när jag är tillbaka|tack för ditt (?:mejl|mail|medd)",
    referral=r"kontakta(?! mig)",
    request=r"beställ|återbetal|paket|lever|avbok",
    vocabulary="akuta automatiskt autosvar begränsad borta bortrest brådskande den ditt fram frågor från* för har "
    "hej hälsning* igen inte jag just kontakta kontoret ledig läser mail med meddelande mejl min när och post "
    "semester snart svar* tack till tillbaka tillgång tjänsteresa vid vänlig* åter* ärende*",
)
