"""Spanish terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"correo|mensaje|e-?mail|comunicación|información",
    self_reference=r"est[ea] (?:correo|mensaje|e-?mail|comunicación|es un)",
    external=(
        r"fuera de (?:la|su|tu|nuestra)|(?:remitente|correo|electrónico|fuente|origen|mensaje) extern[oa]|externo\W*$"
    ),
    caution=r"atención|precaución|advertencia|aviso|alerta|cuidado",
    link=r"enlaces?|v[ií]nculos?|adjuntos?|remitente",
    advice=r"no (?:hagas? clic|abras?|pulses?|pinches?|respondas?)\b|a menos que|salvo que|evite|tenga cuidado",
    conditional=r"si (?:usted|no es|ha recibido|recibe|lo ha|tiene dudas)|en caso de duda",
    confidential=r"confidencial|privilegiad",
    recipient=r"destinatari",
    misdelivery=r"por error",
    legal=(
        r"prohibid.{0,120}(?:divulgación|copia|distribución|reproducción)"
        r"|(?:divulgación|copia|distribución).{0,120}prohibid|no se hace responsable|registro mercantil"
        r"|antes de imprimir|responsable del tratamiento|derechos de acceso"
    ),
    fraud=r"fraud|estafa|phishing|suplantación|sospechos",
    credentials=r"datos bancarios|cuenta bancaria|número de cuenta|contraseña|claves|iban",
    policy=r"(?:nunca|jamás|no) (?:le |les |te )?(?:pedi|solicita|cambia|modifica|comunica|notifica)(?:re)?mos",
    verification=r"antes de (?:realizar|hacer|efectuar|pagar|transferir|enviar)|llámenos",
    personal=r"(?:yo|me|mi|mis|he|hemos|alguien|ayer|hoy|quiero|necesito|tengo|recibí|soy|nos han|robad[oa])\b",
    threat=r"acci(?:ón|ones) (?:legal|judicial)|demanda\b|denuncia\b",
    possibility=r"pued[ea]|podr",
    deadline=r"el (?:lunes|martes|miércoles|jueves|viernes)|(?:plazo de|dentro de) \w+ días",
    rhetorical_question=r"sabías? que",
    form_trailer=r"(?:administrar|gestionar|ver) (?:los )?envíos|marcar como spam",
    form=r"formulario|nuevo mensaje",
    message_label=r"(?:tu |su )?(?:mensaje|consulta|pregunta)|cuerpo(?: del mensaje)?|comentarios?",
    subject_label=r"asunto|tema",
    contact_label=(
        r"de|(?:tu )?nombre(?: completo)?|apellidos?|correo(?: electrónico)?|teléfono|empresa|(?:código de )?país"
    ),
    metadata_label=r"consentimiento|política de privacidad|dirección ip",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"fuera de (?:la )?oficina|ausente de la oficina|no (?:estoy|estaré|me encuentro) en la oficina",
    away=r"ausente|ausencia|de (?:vacaciones|viaje|baja|permiso)",
    automatic=r"(?:respuesta|mensaje) automátic",
    formula=r"(?:asunto|tema|consulta)s? urgente|caso de urgencia|a mi (?:regreso|vuelta)|acceso limitado"
    r"|mi ausencia|gracias por (?:su|tu) (?:mensaje|correo|e-?mail)",
    referral=r"contact\w+ (?:con|a) |escrib\w+ a |diríjase",
    request=r"pedido|reembols|paquete|entreg|envío|cancel",
    vocabulary="acceso actualmente ambos antes asunto* atentamente ausen* automátic* baja buen* caso con "
    "consulta* contact* cordial* correo* cualquier cuando del desde día* diríjase durante electrónico encuentro "
    "escrib* esta estaré este estoy favor fuera gracias hasta hola inclu* las limitado los mensaje* muchas "
    "oficina para permiso póngase por posible próximo puede regres* respon* respuesta saludo* sin tema* tendré "
    "una urgen* vacaciones viaje volveré vuelta",
)
