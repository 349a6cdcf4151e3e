"""French terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mail\b|courriel|courrier|message|information",
    self_reference=r"ce(?:t|tte)? (?:e-?mail|mail|courriel|courrier|message)",
    external=(
        r"(?:l'extérieur|en dehors) d|(?:expéditeur|source|e-?mail|mail|courriel|message|adresse|origine) externe"
        r"|externe\W*$"
    ),
    caution=r"attention|avertissement|alerte|prudence|vigilan|avis\b|méfiez|mise en garde",
    link=r"liens?\b|pièces? jointes?|expéditeur",
    advice=r"ne (?:cliquez|répondez|communiquez)|n'ouvrez|évitez|à moins (?:que|de)|sauf si|soyez",
    conditional=r"si vous|en cas de doute",
    confidential=r"confidenti",
    recipient=r"destinataire",
    misdelivery=r"par erreur",
    legal=(
        r"(?:diffusion|utilisation|publication|divulgation).{0,120}interdite|décline\w* toute responsabilité"
        r"|siège social|absence de virus|environnement.{0,60}imprim|n'imprimez"
    ),
    fraud=r"fraud|escroquerie|arnaque|hameçonnage|phishing|suspect",
    credentials=r"coordonnées bancaires|rib\b|iban|mots? de passe|identifiants",
    policy=(
        r"ne (?:vous )?(?:demand|chang|modifi|communiqu)(?:er)?ons (?:jamais|pas)|ne change(?:nt|ront) (?:jamais|pas)"
    ),
    verification=r"avant (?:tout|d'effectuer|de payer)|appelez-nous",
    personal=r"j'|m'|(?:je|moi|mon|ma|mes|quelqu'un|hier|aujourd'hui|nous avons|victimes?|piratée?|volée?)\b",
    threat=r"poursuites|en justice|mise en demeure|porter\w* plainte",
    possibility=r"peu(?:t|vent)\b|pourrai|passible|susceptible",
    deadline=(r"(?:dès|avant|d'ici) (?:lundi|mardi|mercredi|jeudi|vendredi|le \d)|(?:sous|délai de) \w+ jours|demain"),
    rhetorical_question=r"saviez-vous",
    form_trailer=r"(?:gérer|voir) les (?:soumissions|envois|réponses)|signaler comme spam",
    form=r"formulaire|nouveau message",
    message_label=r"(?:votre )?(?:message|demande|question)|corps(?: du message)?|commentaires?|contenu",
    subject_label=r"objet|sujet",
    contact_label=(
        r"de|civilité|(?:votre )?(?:nom|prénom|e-mail|courriel)|adresse e-mail|téléphone|société|pays"
        r"|(?:code|indicatif) (?:du )?pays"
    ),
    metadata_label=r"consentement|rgpd|adresse ip",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"(?:absente?|absence|hors) du bureau|actuellement absent|pas au bureau",
    away=r"absente?\b|absence|en (?:congés?|vacances|déplacement)",
    automatic=r"(?:réponse|message) automatique",
    formula=r"cas d'urgence|(?:demande|question)s? urgente|(?:dès|à) mon retour|accès (?:\w+ )?limité|mon absence"
    r"|(?:merci|remercie) (?:pour|de) votre (?:message|e?-?mail|courriel)",
    referral=r"(?<!me )contacter|contactez(?!-moi)|vous adresser",
    request=r"commande|rembours|colis|livr|annul|résili|\bme (?:r?appeler|contacter)",
    vocabulary="absen* accès actuellement adresser aurai aux avec bien bonjour bureau cas collègue* compréhension "
    "congé* contact* cordialement courriel* dans délais demande* déplacement des dès durant email* est ceci hors "
    "inclus joindre jusqu les limité mail* meilleur* merci mes message* mon pas pendant plus possible pour pouvez "
    "prendrai connaissance question* que remercie répon* retour salutations sans serai suis tout* une urgen* "
    "vacances veuillez vos votre vous automatique",
)
