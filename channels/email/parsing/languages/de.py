"""German terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail\b|nachricht|mitteilung|information",
    self_reference=r"diese[rs]? (?:e-?mail|mail|nachricht)|dies ist eine",
    external=(
        r"außerhalb (?:der|des|ihre|unsere|von)|von außerhalb"
        r"|extern(?:e[nrm]? (?:e-?mail|mail|nachricht|absender|quelle|adresse)|\W*$)"
    ),
    caution=r"achtung|vorsicht|warn|hinweis|wichtig|wachsam|haftungsausschluss",
    link=r"links?\b|anh[aä]ng|anlagen|dateianh|absender",
    advice=(
        r"(?:klicken|öffnen|geben|überweisen|antworten) sie|(?:klicke?|öffne) (?:nicht|keine|nur)|seien sie"
        r"|vorsicht (?:bei|mit)|es sei denn|keine links.{0,40}(?:öffnen|klicken)"
    ),
    conditional=r"(?:wenn|falls|sollten|sofern) sie|im zweifel",
    confidential=r"vertraulich|rechtlich geschützt",
    recipient=r"adressat|(?:richtige|vorgesehene|beabsichtigte|bezeichnete|genannte)n? empfänger",
    misdelivery=r"irrtümlich|versehentlich",
    legal=(
        r"(?:unerlaubte|unbefugte|weitergabe).{0,120}(?:nicht gestattet|untersagt|verboten|unzulässig)"
        r"|(?:übernehmen|übernimmt) (?:wir )?keine haftung|sitz der gesellschaft|registergericht|hrb \d"
        r"|auf viren (?:geprüft|überprüft|untersucht)|umwelt.{0,60}druck|unsere datenschutz"
    ),
    fraud=r"betr[uü]g|phishing|cyberkrim|verdächtig|gefälscht",
    credentials=(
        r"bankverbindung|bankdaten|kontodaten|kontoverbindung|zahlungsdaten|passw[oö]rt|zugangsdaten|kennwort|iban"
    ),
    policy=(
        r"wir (?:werden|ändern|fragen|fordern|teilen|informieren).{0,80}\bnie"
        r"|(?:ändern|ändert|fragen|teilen) (?:wir|sich).{0,60}\b(?:nie|nicht per)"
    ),
    verification=r"bevor sie|vor (?:jeder|einer|der) (?:überweisung|zahlung)|rufen sie uns",
    personal=(
        r"(?:ich|mir|mich|mein\w*|jemand|gestern|heute|wir (?:haben|wurden|sind opfer)|gehackt|gestohlen|abgebucht)\b"
    ),
    threat=r"(?:rechtliche|gerichtliche)n? schritte|klage\b|strafanzeige|vor gericht",
    possibility=r"(?:kann|können)\b",
    deadline=(
        r"(?:am|bis zum|nächsten) (?:montag|dienstag|mittwoch|donnerstag|freitag|\d)"
        r"|(?:innerhalb von|binnen) \w+ (?:tagen|wochen)"
    ),
    rhetorical_question=r"wussten sie",
    form_trailer=r"(?:einsendungen|einträge) (?:verwalten|anzeigen)|als spam (?:melden|markieren)",
    form=r"\w*formular|neue (?:nachricht|anfrage|kundennachricht)",
    message_label=(
        r"(?:ihre |deine )?(?:nachricht|frage|anfrage|mitteilung)|nachrichtentext|(?:ihr )?anliegen|kommentar|text"
        r"|inhalt"
    ),
    subject_label=r"betreff|thema",
    contact_label=(
        r"von|anrede|(?:ihr )?(?:vor|nach)?name|(?:ihre )?e-mail(?:-adresse)?|telefon(?:nummer)?|firma|land|ländercode"
    ),
    metadata_label=r"datenschutz\w*|einwilligung|ip-adresse",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"nicht im (?:büro|hause?)|außer haus|abwesenheitsnotiz",
    away=r"abwesend|abwesenheit|urlaub|nicht (?:\w+ )?erreichbar|dienstreise|elternzeit|in den ferien",
    automatic=r"automatisch\w* (?:\w+ )?(?:antwort|nachricht)",
    formula=r"dringenden? (?:fäll|an)|nach meiner rückkehr|weitergeleitet|zugriff auf meine|vertretung"
    r"|dank\w* für (?:ihre|deine) (?:nachricht|e-?mail|mail)",
    referral=r"wenden sie sich|wende dich|kontaktieren sie(?! mich)|vertretung|vertritt",
    request=r"bestell|erstatt|paket|liefer|stornier|kündig|sie mich an\b",
    vocabulary="abwesen* aktuell angelegenheit* anliegen antwort* auf außer automatisch* bald* beantwort* "
    "bearbeit* befinde beste* bin bis bitte büro damen dank* dann das dein* dem den der derzeit dich die "
    "dienstreise dies* dringend* eine* eingeschränkt* einschließlich elternzeit erreich* erst fällen ferien frau "
    "freundlich* für geehrte* gelesen gern* grüße* grüsse* gruß guten habe hallo haus* herr* ich ihnen ihre* ist "
    "kann kein* kolleg* kontaktier* können leider lese* liebe* mail* mein* melde* mich mit momentan nach "
    "nachricht* nicht nur rückkehr schnellstmöglich sehr sich sie tag umgehend und unter urlaub verständnis "
    "vertret* viele* vom während weitergeleitet wende* werde* wieder wird zeit zugriff zum zur zurück zurzeit",
    capitalizes_nouns=True,
)
