"""Portuguese terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"e-?mail|mensagem|correio|informaç",
    self_reference=r"[nd]?est[ea] (?:e-?mail|mensagem)",
    external=r"fora d[ao] |(?:remetente|e-?mail|fonte|origem|mensagem) extern[oa]|externo\W*$",
    caution=r"atenção|cuidado|aviso|alerta",
    link=r"links?\b|ligaç|hiperligaç|anexos?|remetente",
    advice=r"não (?:clique|abra|responda)\b|a menos que|a não ser que|evite|tenha cuidado",
    conditional=r"se (?:você|não for|recebeu|receber)|caso (?:você|tenha|não seja|receba)",
    confidential=r"confidencia|sigilos|privilegiad",
    recipient=r"destinatári",
    misdelivery=r"por engano|por erro|indevidamente",
    legal=(
        r"(?:divulgação|cópia|distribuição).{0,120}proibid|proibid.{0,120}(?:divulgação|cópia)|não se responsabiliza"
        r"|antes de imprimir"
    ),
    fraud=r"fraud|golpe|burla|phishing|suspeit",
    credentials=r"dados bancários|conta bancária|senhas?|palavra-passe|iban",
    policy=r"(?:nunca|jamais|não) (?:lhe )?(?:pedi|solicita|altera|muda|envia)(?:re)?mos",
    verification=r"antes de (?:efetuar|fazer|realizar|pagar|transferir)",
    personal=r"(?:eu|me|meus?|minhas?|alguém|ontem|hoje|quero|preciso|recebi|recebemos|fui|fomos|roubad[oa])\b",
    threat=r"aç(?:ão|ões) (?:judicia|lega)|medidas (?:judiciais|legais)|procon",
    possibility=r"pode",
    deadline=r"prazo de \w+ dias|amanhã",
    rhetorical_question=r"sabia que",
    form=r"formulário|nova mensagem",
    message_label=r"(?:sua )?(?:mensagem|pergunta|dúvida)|corpo(?: da mensagem)?|comentários?",
    subject_label=r"assunto",
    contact_label=r"de|nome(?: completo)?|sobrenome|apelido|telefone|telemóvel|celular|empresa|(?:código do )?país",
    metadata_label=r"consentimento|endereço ip",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"(?:fora|ausente) do escritório",
    away=r"ausente|ausência|(?:de|em) (?:férias|licença|viagem)",
    automatic=r"(?:resposta|mensagem) automática",
    formula=r"assuntos? urgente|caso de urgência|meu (?:regresso|retorno)|acesso limitado|minha ausência"
    r"|(?:quando|que) (?:retornar|voltar)|(?:obrigad[oa] pel|agradeço )[oa] (?:\w+ )?(?:mensagem|e-?mail)",
    referral=r"contac?te\b|contac?tar\b|contac?to com",
    request=r"pedido|encomenda|reembols|entreg|cancel",
    vocabulary="acesso agradeço assim assunto* até atenciosamente ausen* ausência automática bom caso com "
    "contact* contat* cumprimentos dia durante email* encontro entre escritório esta estarei estou favor férias "
    "fora licença limitado mail* melhores mensagem meu minha obrigad* olá para pela pelo período por possível "
    "quando que regress* respo* retorn* sem seu sua uma urgen* urgência viagem volt*",
)
