"""Ukrainian terms in out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"поза офісом",
    away=r"у відпустці|відсутн|у відрядженні",
    automatic=r"автоматична відповідь",
    formula=r"термінових питан|поверненн|обмежен|дякую за (?:\w+ )?лист",
    referral=r"зверта\w+",
    request=r"замовлен|посилк|достав|скасу",
    vocabulary="автоматична будь ваш включно відпов* відпустці відрядженні відсутн* день добрий доступ* дякую "
    "зверта* ласка лист* обмежен* офіс* перебуваю питан* після повагою поверн* поза пошт* термінов*",
)
