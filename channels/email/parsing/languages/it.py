"""Italian terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail\b|messaggio|comunicazione|informazioni",
    self_reference=r"(?:quest[oa]|presente) (?:e-?mail|mail|messaggio|comunicazione)|quest'e-?mail",
    external=(
        r"dall'esterno|(?:al di fuori|all'esterno) d"
        r"|(?:mittente|e-?mail|mail|fonte|origine|indirizzo|messaggio) estern[oa]|estern[oa]\W*$"
    ),
    caution=r"attenzione|avviso|avvertenza|cautela|diffida",
    link=r"link|collegament|allegat|mittente",
    advice=(
        r"non (?:cliccare|cliccate|fare clic|aprire|aprite|rispondere)|a meno che|(?:prestare|fare|fai) attenzione"
    ),
    conditional=r"se (?:avete|ha|hai|non siete|non sei|ricev)|qualora|in caso di dubbi",
    confidential=r"riservat|confidenzial",
    recipient=r"destinatari",
    misdelivery=r"per errore|erroneamente",
    legal=(
        r"(?:diffusione|divulgazione|distribuzione|copia).{0,120}(?:vietat|proibit)"
        r"|vietat.{0,120}(?:diffusione|divulgazione|copia)|non possono copiare|declina ogni|sede legale"
        r"|ambiente.{0,60}stampa|regolamento (?:\(?ue|europeo)"
    ),
    fraud=r"frod[ei]|truff|phishing|fraudolent|sospett",
    credentials=r"coordinate bancarie|dati bancari|iban|password|credenziali",
    policy=r"non (?:vi |ti |le )?(?:chied|richied|cambi|modific|comunic)\w*(?:emo|iamo) mai",
    verification=r"prima di (?:effettuare|pagare|inviare|eseguire)|chiamateci",
    personal=r"(?:io|mi|mio|mia|miei|ho|abbiamo|qualcuno|ieri|oggi|vorrei|ci hanno|rubat[oa])\b",
    threat=r"azion[ei] legal|vie legali|querela|denuncia\b",
    possibility=r"può|possono|potr",
    deadline=r"entro (?:lunedì|martedì|mercoledì|giovedì|venerdì|il \d|\w+ giorni)|domani",
    rhetorical_question=r"sapev(?:i|ate) che",
    form=r"modulo|nuovo messaggio",
    message_label=r"(?:il tuo )?messaggio|corpo(?: del messaggio)?|richiesta|domanda|commento|testo",
    subject_label=r"oggetto",
    contact_label=r"da|nome(?: e cognome)?|cognome|indirizzo e-?mail|telefono|azienda|(?:codice )?paese",
    metadata_label=r"consenso|indirizzo ip",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"fuori (?:dall')?(?:ufficio|sede)|assente dall'ufficio|non (?:sono|sarò) in ufficio",
    away=r"assente|assenza|in (?:ferie|vacanza|trasferta|congedo)",
    automatic=r"(?:risposta|messaggio) automatic",
    formula=r"(?:per|caso di) (?:\w+ )?urgen|al mio (?:rientro|ritorno)|accesso limitato|mia assenza"
    r"|grazie per (?:il|la) (?:\w+ )?(?:messaggio|e?-?mail)",
    referral=r"contatta(?:re|te)\b|scrivere a|rivolger",
    request=r"ordine|rimbors|pacco|consegn|spedi|annull|disd",
    vocabulary="accesso alla alle appena assen* attualmente automatic* avrò buongiorno caso compreso "
    "comunicazioni con congedo contatta* cordiali dal dall distinti elettronica email ferie fino fuori gentile "
    "giorno grazie limitato mail messaggio mia mio non per possibile posta potete prega prego presto più "
    "questioni richieste rientr* rispo* ritorno rivolger* salut* salve sarò scrivere sede sono suo tornerò "
    "trasferta tuo ufficio urgen* vacanza vostr*",
)
