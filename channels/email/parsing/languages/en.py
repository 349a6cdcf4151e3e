"""English terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|message|communication|transmission|information|correspondence",
    self_reference=r"this (?:\w+ )?(?:e-?mail|mail|message|communication|transmission)|this is an|(?:the )?sender is",
    external=(
        r"^external ?[:(]|external \(|not part of (?:our|your|the) (?:organi[sz]ation|company)|"
        r"outside (?:of )?(?:the|your|our|this)\b|(?:originat\w+|sent|came|comes|is|received) (?:from )?outside"
        r"|external(?:ly)?(?: (?:e-?mail|mail|message|sender|source|address|domain|party|organi[sz]ation)|\W*$)"
        r"|ext\W*$|(?:unknown|untrusted|unverified) (?:sender|source)"
    ),
    caution=(
        r"caution|warning|attention|alert|beware|notice|disclaimer|important"
        r"|be (?:aware|vigilant|alert|wary|careful|cautious)|think before|stop\W*$"
    ),
    link=r"links?\b|click|attachments?|urls?\b|qr code|sender",
    advice=(
        r"should (?:only|not|never) (?:click|open)|(?:^|(?<=please )|(?<=, ))(?:report|forward|contact) (?:\w+ ){0,3}"
        r"(?:phish|suspicious|service desk|help ?desk|security)|"
        r"(?:^|(?<=please )|(?<=[,:–-] ))(?:do not|don't|never|avoid|only (?:click|open))\b|unless you"
        r"|(?:use|exercise|with|take) (?:\w+ )?(?:caution|care)|be (?:\w+ )?(?:careful|cautious|wary|vigilant)"
        r"|before (?:you )?(?:click|open|respond|repl)|when (?:clicking|opening)"
    ),
    conditional=r"if you|should you|if (?:in doubt|received|suspicious|unsure)|if this (?:e-?mail|message)",
    confidential=r"confidential|privileged",
    recipient=(
        r"intended (?:\w+ ){0,2}(?:recipient|for)|addressee|named recipient|to whom (?:it is|they are) addressed"
    ),
    misdelivery=r"in error|by mistake|erroneously",
    legal=(
        # A prohibition whose object is not the email, as in "use of the card", is the sender's.
        r"(?:unauthori[sz]ed (?:use|access|review|reading)|disclos|distribut|disseminat|copying)"
        r"(?:(?! of (?:the|our|that|these) (?!(?:\w+ )?(?:e-?mail|message|communication|information|content|material"
        r"|attach|document|sender|recipient|author))).){0,120}(?:prohibited|forbidden|unlawful)"
        r"|(?:accepts?|takes?) no (?:liability|responsibility)"
        r"|(?:not|cannot) (?:accept|take) (?:any )?(?:liability|responsibility)"
        r"|registered (?:in england|in scotland|office)|(?:authori[sz]ed and|is) regulated by"
        r"|(?:scanned|checked|swept) for (?:\w+ )?(?:viruses|malware)|virus-free|consider the environment"
        r"|(?:views|opinions) .{0,80}(?:those of|represent)|see our privacy"
    ),
    fraud=r"fraud|scam|phish|cyber[ -]?(?:crim|attack|threat)|criminals|suspicious|spoof|hackers",
    credentials=(
        r"(?:bank(?:ing)?|account|payment|wir(?:e|ing)(?: transfer)?|card|login) (?:account )?(?:details"
        r"|information|instructions)|bank account|password|credentials|pin\b|iban"
        r"|(?:wire|wiring|transfer|send|move) (?:any )?(?:funds|money)"
    ),
    policy=(
        r"(?:we(?:'ll| will| would| do)? (?:never|not)|will never) (?:\w+ )?(?:ask|change"
        r"|request|notify|inform|advise)\b"
        r"|(?:we|will) never (?:tell|e-?mail|be)\b|(?:details|instructions) (?:will not|won't|do not|never) change"
        r"|never (?:trust|wire|rely)|will n?ever (?:send|give|provide|ask) you\b"
    ),
    verification=(
        r"(?:before|prior to) (?:you )?(?:send|transfer|mak|wir|pay|act)|always (?:\w+ )?(?:call|verify|confirm|check)"
        r"|(?:known|trusted|verified) (?:\w+ )?number|to (?:verify|confirm)\b"
    ),
    personal=(
        r"(?<!notify )me\b|this (?:is|was) (?:a |clearly )?(?:scam|fraud)|"
        r"(?:i|my|mine|yesterday|today|last (?:night|week))\b|some(?:one|body) (?:has|had|is|took|stole|\w+ed)\b"
        r"|we(?:'ve| have| had)?(?: just| never| already| been)? (?:were|got|received|paid"
        r"|lost|sent|did|think|believe|suspect|need|want|noticed|found|hacked|scammed|defrauded|charged)\b"
        r"|(?:was|were|has been|have been|got) (?:hacked|stolen|charged|compromised|taken|changed|used|leaked)"
        r"|you (?:charged|took|sent|said)|never .{0,60}again\b|(?:order|invoice|booking) (?:no\.? |number )?#?\d"
    ),
    threat=(
        r"legal (?:action|proceedings|steps)|court (?:proceedings|action|claim|hearing)|(?:to|in) court\b"
        r"|small claims|lawsuit|sue\b|charge-?back|ombudsman|trading standards"
    ),
    possibility=r"(?:may|might|could|can)\b",
    deadline=(
        r"(?:on|by|before|until|this|next) (?:mon|tues|wednes|thurs|fri|satur|sun)day\b|tomorrow"
        r"|within \w+ (?:\w+ )?(?:days|weeks)"
        r"|(?:on|by|before|until) (?:the )?(?:\d\d?\w{0,2} (?:of )?(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov"
        r"|dec)|(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)\w* \d\d?(?!\d))"
    ),
    rhetorical_question=r"did you know|are you aware",
    first_person_policy=(
        r"neither i nor (?:my|any\w*(?: \w+ my)?)|i(?= (?:will|would|do) (?:never|not) (?:\w+ ){1,2}you\b)"
        r"|i(?= will never (?:change|request))|(?:appear|claim|seem|purport)\w* to (?:be|come) from me"
        r"|(?:call|contact|phone) me(?= (?:\w+ ){0,2}(?:before|first|to (?:verify|confirm)|(?:at|on|using) a ))"
    ),
    form_trailer=(
        r"(?:manage|view|see|export) (?:all |your |this |the )?(?:form )?(?:submissions?|entry|entries|responses?)"
        r"|(?:does|is) this (?:submission|entry) .{0,20}spam\b.{0,40}|(?:mark|report|flag) (?:\w+ ){0,2}as spam"
    ),
    form=r"forms?\b|submi(?:ssion|tted)|new (?:\w+ )?(?:message|enquiry|inquiry)",
    message_label=(
        r"(?:your )?(?:message(?: body)?|body|comments?(?: or message)?|questions?|[ei]nquiry"
        r"|description|details|how can we help(?: you)?)"
    ),
    subject_label=r"subject|topic",
    contact_label=(
        r"from|(?:your |first |last |full |customer |contact )?(?:name|e-?mail(?: address)?"
        r"|(?:tele)?phone(?: number)?)|surname|mobile|company(?: name)?|country(?: code)?|website"
    ),
    metadata_label=(
        r"(?:remote |user )?ip(?: address)?|(?:page|source) url|user agent|browser|referr?er|powered by"
        r"|submitted(?: at| on)?|consent|privacy(?: policy)?|newsletter|form(?: name)?|locale"
    ),
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"(?:(?:\b(?:am|be|is|are|currently)|'m) (?:\w+ )?|^\W*)"
    r"(?:out of (?:the )?office|(?:away from|not in) (?:the|my) (?:office|desk)|ooo)\b(?! (?:repl|messag))",
    away=r"\baway\b|\bon (?:\w+ )?(?:holidays?|vacation|leave|sabbatical|pto)\b|on a business trip|\babsent\b"
    r"|\btravell?ing\b|(?:\bam|'m|\bbe) (?:currently )?(?:unavailable|out|off)\b|offices? (?:\w+ ){1,2}closed",
    automatic=r"this is an? auto(?:matic|mated)?[ -]?(?:reply|response|message)|^auto[ -]?(?:reply|response)",
    formula=r"access to (?:\w+ )?e?-?mail|limited (?:\S+ )?access|urgent (?:matter|[ei]nquir|quer|request|issue)"
    r"|if\b[^.]{0,30}\burgent|anything urgent|immediate (?:assistance|help|attention)|(?:in|during) my absence"
    r"|(?:respond|reply|answer|get back)\b.{0,60}\b(?:my return|i return|i(?: am|'m| get) back)|upon my return"
    r"|(?:respond|reply) to your (?:e-?mail|message)|(?:maternity|paternity|parental|annual) leave"
    r"|thanks?(?: you)? for (?:your (?:e-?mail|message|mail|note)|reaching out|getting in touch|contacting)"
    r"|(?:not|n't) (?:be )?(?:forwarded|read|monitored|checking|reading|monitoring)",
    referral=r"\b(?:contact|reach out to|e-?mail|call|write to) (?:@|\+?\d|our |my colleague|(?-i:[A-Z]))",
    request=r"\b(?:orders?|refund\w*|parcel|package|deliver\w*|ship\w*|cancel\w*|charged?|password|appointment)\b"
    r"|\b(?:can|could|would) you\b|\bi (?:need|want|would like|was)\b|\b(?:call|contact|send|help|tell|let) me\b"
    r"|\bmy (?!return|absence|colleague|co-?worker|assistant|manager|team|deputy|e-?mail|mail|inbox|message|office"
    r"|desk|mobile|cell|re[ps])\w|\b(?:call|write|try) (?:on [a-z]|after|next|back|again)|(?:it's|this is) urgent"
    r"|\bis best\b",
    vocabulary="able absence absent access after afternoon all and annual answer* any anything apologi* are "
    "assist* attend* attention auto* available away back been being best between business but call can cell "
    "check* cheers closed colleague* conference contact* current* date day days dear delay* desk direct* during "
    "email* emergency enquir* for forward* from further general get getting happy has have hello help holiday* "
    "however immediate* inbox including inclusive inconvenience inquir* intermittent internet issue* kind leave "
    "limited mail* manager many maternity matter* may meantime meanwhile message* mobile monitor* morning need* "
    "next not note occasional* off office* once only ooo other* our out parental paternity patience period phone "
    "please possible prompt* pto quer* question* reach* read* receiv* regard* related reopen* repl* request* "
    "require* respon* return* sabbatical sender shall should sincerely slow* soon sorry starting team thank* that "
    "the then there this through till time today tomorrow touch travel* trip unable unavailable understanding "
    "until upon urgent* vacation warm week* when which while will wishes with without won write you your yours "
    "because declined",
)
