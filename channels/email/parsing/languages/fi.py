"""Finnish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"sähköposti|viesti",
    self_reference=r"tämä (?:sähköposti|viesti)",
    external=r"ulkopuol|ulkoi(?:nen|sesta|selta)",
    caution=r"varoitus|huomio|varo\b",
    link=r"link|liit(?:e|te)|lähettäjä",
    advice=r"älä|ellet|ole varovainen",
    conditional=r"jos (?:et|olet|saat)|mikäli",
    confidential=r"luottamuksell",
    recipient=r"vastaanottaja",
    misdelivery=r"erehdyksessä|vahingossa|virheellisesti",
    legal=r"(?:kopio|levit).{0,120}kielletty",
    fraud=r"\w*huijau|petos|tietojenkalastel|epäilyttäv",
    credentials=r"pankkitie|pankkitunnu|tilinumero|salasan",
    policy=r"emme (?:koskaan|ikinä) (?:kysy|pyydä|muuta)\b",
    verification=r"ennen (?:kuin maksat|maksua)",
    personal=r"(?:minä|minu\w+|olen|olemme|joku|eilen|tänään|haluan|sain)\b",
    threat=r"oikeustoim|rikosilmoitu",
    possibility=r"voi(?:vat|daan)?\b|saattaa",
    deadline=r"päivän kuluessa|huomenna",
    form=r"\w*lomak|uusi viesti",
    message_label=r"viesti(?:si)?|kysymys",
    subject_label=r"aihe",
    contact_label=r"(?:etu|suku)?nimi|sähköposti(?:osoite)?|puhelin(?:numero)?|yritys|maa",
    metadata_label=r"suostumus|ip-osoite",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"poissa toimistolta|en ole toimistolla",
    away=r"poissa|lomalla|työmatkalla|vapaalla",
    automatic=r"automaattinen vastaus",
    formula=r"kiireellisissä|palattuani|rajoitetusti|kiitos viestistä",
    referral=r"yhteyttä|yhteydessä",
    request=r"tilau|hyvity|palautu|paket|toimitu|peruut",
    vocabulary="asioissa asti automaattinen hei kiireellis* kiitos lomalla luen ole olen olla ota ottaa palaan "
    "palattuani poissa rajoitetusti saakka sähköpost* terveisin toimisto* työmatkalla vapaalla vasta* viest* voit "
    "yhtey* ystävällisin",
)
