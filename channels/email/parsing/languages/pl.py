"""Polish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail|wiadomoś|informacj|korespondencj",
    self_reference=r"(?:ta|ten|tej|niniejsz\w+) (?:wiadomoś|e-?mail|mail)|wiadomość pochodzi",
    external=r"spoza|z zewnątrz|zewnętrzn(?:\w+ (?:nadawc|źródł|adres)|\w+\W*$)|(?:nadawcy|źródła) zewnętrzn",
    caution=r"uwaga|ostrzeżenie|ostrożn|uważaj",
    link=r"link|odnośnik|załącznik|nadawc",
    advice=r"nie (?:klikaj|otwieraj|odpowiadaj)|chyba że|zachowaj ostrożność",
    conditional=(
        r"(?:jeśli|jeżeli) (?:nie jest|nie są|otrzyma|państwo|pan)|w przypadku otrzymania|w razie wątpliwości"
    ),
    confidential=r"poufn|tajemnic",
    recipient=r"adresat|zamierzonym odbiorcą",
    misdelivery=r"omyłkowo|przez pomyłkę|pomyłkowo",
    legal=(
        r"(?:rozpowszechnia|kopiowa|ujawnia).{0,120}(?:zabronion|zakazan)|sąd rejonowy.{0,160}krs|kapitał zakładowy"
        r"|administratorem .{0,30}danych|środowisk.{0,60}drukuj"
    ),
    fraud=r"oszu[sś]|wyłudze|phishing|podejrzan",
    credentials=r"numer\w* (?:konta|rachunku)|dan\w+ bankow|hasł|dan\w+ logowania",
    policy=r"nigdy nie (?:prosimy|poprosimy|zmieniamy|zmienimy|informujemy|pytamy)",
    verification=r"przed (?:dokonaniem|wykonaniem|zleceniem)|zanim",
    personal=r"(?:ja|mnie|mi|mój|moj\w+|ktoś|wczoraj|dzisiaj|chcę|mam|\w+(?:łem|łam|liśmy))\b",
    threat=r"krok\w+ prawn|drog\w+ sądow|pozew",
    possibility=r"mo(?:że|gą)\b",
    deadline=r"w (?:ciągu|terminie) \w+ dni|jutr[oa]",
    form=r"formularz|nowa wiadomość",
    message_label=r"(?:twoja )?wiadomość|treść(?: wiadomości)?|pytanie",
    subject_label=r"temat",
    contact_label=r"od|imię(?: i nazwisko)?|nazwisko|adres e-mail|(?:numer )?telefonu?|firma|kraj",
    metadata_label=r"zgoda|adres ip",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"poza biurem|nieobecn\w+ w (?:biurze|pracy)|nie ma mnie w biurze",
    away=r"nieobecn|na urlopie|w delegacji",
    automatic=r"automatyczna odpowiedź|(?:odpowiedź|wiadomość) automatyczna",
    formula=r"pilnych|po (?:moim )?powrocie|ograniczony\w* dostęp|dziękuję za (?:\w+ )?(?:wiadomość|e?-?mail)",
    referral=r"kontakt\w* (?:się )?z (?!mną)",
    request=r"zamówie|zwrot|paczk|przesyłk|dostaw|anul",
    vocabulary="automatyczna bez biur* będę delegacji dni* dobry dostęp* dzień dziękuję jestem kontakt* mail* mam "
    "mnie moim nie nieobecn* obecnie odpowi* ograniczon* piln* poczty powrocie poważaniem poza pozdr* pracy "
    "proszę przebywam się spraw* urlop* wiadomoś* wracam wrócę włącznie",
)
