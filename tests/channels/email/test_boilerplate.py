import pytest

from tests.channels.email.builders import build_email, parse_raw_email

QUESTION = "Hello,\n\nHow long does a refund take?\n\nKind regards,\nKim Berg"
BANNER = (
    "CAUTION: This email came from outside the company. Do not click links or open attachments unless you know the "
    "sender."
)
FRAUD_FOOTER = (
    "BEWARE OF PAYMENT FRAUD. We will never change our bank details by email. Call our office before you send any "
    "money."
)
BANNERS = [
    BANNER,
    "[EXTERNAL]",
    "[Externe Mail] Vorsicht bei Links und Anhängen!",
    "*** EXTERNAL EMAIL ***",
    "External Email: Use caution with links and attachments.",
    "WARNING: This message originated outside of Initech. Do not click links or\nopen attachments unless you "
    "recognize the sender and know the content is safe.\n________________________________",
    "⚠ External sender\nThis email originated from outside your organization.\nIf you suspect phishing, report it.",
    "You don't often get email from kim@example.org. Learn why this is important"
    "<https://aka.ms/LearnAboutSenderIdentification>",
    "[Nie otrzymujesz często wiadomości e-mail z kim@example.org. Dowiedz się, dlaczego jest to ważne, na stronie "
    "https://aka.ms/LearnAboutSenderIdentification ]",
    "Hello, How long does a\nZjQcmQRYFpfptBannerStart\nUntrusted\nReport Suspicious\nZjQcmQRYFpfptBannerEnd",
    "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Klicken Sie nicht auf Links und öffnen Sie keine "
    "Anhänge, wenn Sie den Absender nicht kennen.",
    "ATTENTION : ce courriel provient de l'extérieur de l'organisation. Ne cliquez pas sur les liens.",
    "PRECAUCIÓN: Este correo procede de fuera de la organización. No haga clic en enlaces ni abra adjuntos.",
    "ATTENZIONE: questa email proviene da un mittente esterno. Non cliccare sui link e non aprire gli allegati.",
    "CUIDADO: Este e-mail veio de fora da organização. Não clique em links nem abra anexos.",
    "LET OP: Deze e-mail komt van buiten de organisatie. Klik niet op links en open geen bijlagen.",
    "VARNING: Detta mejl kommer från en extern avsändare. Klicka inte på länkar.",
    "ADVARSEL: Denne e-posten kommer fra en ekstern avsender. Ikke klikk på lenker eller åpne vedlegg.",
    "ADVARSEL: Denne mail kommer fra en ekstern afsender. Klik ikke på links.",
    "VAROITUS: Tämä viesti tuli organisaation ulkopuolelta. Älä avaa linkkejä tai liitteitä.",
    "UWAGA: Ta wiadomość pochodzi spoza organizacji. Nie klikaj linków i nie otwieraj załączników.",
    "POZOR: Tento e-mail přišel od externího odesílatele. Neklikejte na odkazy.",
    "ВНИМАНИЕ! Письмо от внешнего отправителя. Не переходите по ссылкам и не открывайте вложения.",
    "DİKKAT: Bu e-posta kurum dışından gönderilmiştir. Bağlantılara tıklamayın.",
    "注意：此邮件来自公司外部。请勿点击链接或打开附件。",
    "【注意】このメールは社外から送信されました。リンクや添付ファイルを開かないでください。",
    "주의: 이 메일은 외부에서 발송되었습니다. 링크를 클릭하지 마십시오.",
]
FOOTERS = [
    FRAUD_FOOTER,
    "CYBERCRIME ALERT\n\nOur bank details will not change during a transaction. If you receive an email\nwith "
    "different bank details, it is likely to be fraud. Do not send funds.",
    "Wire fraud is real. Never trust wiring instructions sent by email. Always call a known number to verify them.",
    "This email is confidential and may be privileged. If you have received it in error, delete it. Thank you.\n\n"
    "Unauthorised use or disclosure is prohibited and may lead to legal action.\nRegistered in England, no. 123.",
    "WIRE FRAUD IS REAL. Call a known number before wiring money. I will never send you wiring instructions by email.",
    "Beware of scams. I will never ask you for bank details. If an email claims to be from me, call me to verify it.",
    "FRAUD ALERT: Did you know that criminals target law firms? Our bank details will never change by email.\n\n"
    "Berg & Co is authorised and regulated by the Solicitors Regulation Authority (no. 123456).",
    "Any unauthorised use of the information in this email is prohibited and will result in legal action.",
    "Vorsicht vor Betrug! Wir ändern unsere Bankverbindung niemals per E-Mail.",
    "Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat sind, löschen Sie sie.",
    "Attention à la fraude : nous ne changerons jamais nos coordonnées bancaires par e-mail.",
    "Aviso de fraude: nunca le pediremos sus datos bancarios por correo.",
    "Attenzione alle truffe: non vi chiederemo mai le coordinate bancarie via email. I dati restano protetti.",
    "Alerta de golpe: nunca solicitamos senhas ou dados bancários por e-mail.",
    "Let op factuurfraude: wij wijzigen ons rekeningnummer nooit per e-mail.",
    "Varning för bedrägeri: vi ändrar aldrig våra bankuppgifter via mejl.",
    "Advarsel om svindel: vi endrer aldri kontonummer på e-post.",
    "Uwaga na oszustwa! Nigdy nie zmieniamy numeru konta przez e-mail.",
    "Остерегайтесь мошенников. Мы никогда не меняем реквизиты по почте.",
    "谨防诈骗：我司绝不会通过邮件更改银行账户。",
    "本メールには機密情報が含まれます。誤って受信された場合は削除してください。",
]
FORM_HEADERS = {"From": "Shop <mailer@store.example>", "Reply_To": "kim@example.org", "Subject": "New message"}


def parse_text(body, **headers):
    return parse_raw_email(build_email(body, **headers)).text


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize("banner", BANNERS, ids=range(len(BANNERS)))
def test_banner_is_stripped(banner, separator):
    assert parse_text(f"{banner}{separator}{QUESTION}") == QUESTION


@pytest.mark.parametrize("separator", ["\n", "\n\n", "\n\n__________\n"])
@pytest.mark.parametrize("footer", FOOTERS, ids=range(len(FOOTERS)))
def test_footer_is_stripped(footer, separator):
    assert parse_text(f"{QUESTION}{separator}{footer}") == QUESTION


@pytest.mark.parametrize("text", ["How long does a refund take?", "The links do not open.", "This is fraud."])
@pytest.mark.parametrize("template", [f"{BANNER} {{}}", f"{BANNER}\n{{}}\n\n{FRAUD_FOOTER}", f"{{}}\n\n{BANNER}"])
def test_unsigned_text_next_to_boilerplate_is_retained(template, text):
    assert parse_text(template.format(text)) == text


def test_html_boilerplate_is_stripped_but_retained_in_original():
    html = (
        f"<table><tr><td></td><td>{BANNER}</td></tr></table><div>Refund?</div><div>Kim</div><hr><p>{FRAUD_FOOTER}</p>"
    )
    message = parse_raw_email(build_email(html, Content_Type="text/html", Subject="[EXTERN] Refund"))
    assert (message.subject, message.text) == ("Refund", "Refund?\nKim")
    assert BANNER in message.original_text
    assert FRAUD_FOOTER in message.original_text


@pytest.mark.parametrize(
    "text",
    [
        "Someone used my card. This is fraud.",
        "P.S. Beware, there is fraud on the account, and we will never send bank details again.",
        "Warning: fraud on the account. The password was changed.",
        "We received an email with new bank details and paid. We will never send money again. Beware of this scam.",
        "We will never send our bank details. This is a scam.",
        "We never changed our bank details. This is fraud.",
        "If you need the bank details for the refund, call the office.",
        "This email is confidential. I have spoken to my lawyer.",
        "Any further use of the card on file is unauthorised and strictly prohibited, and will result in legal action.",
        "Unauthorised use of the card is prohibited.",
        "Distribution of these photographs is unlawful.",
        "We accept no liability for the invoice, and legal action will follow.",
        "This email is confidential. If you are not the intended recipient, pass it on: the hearing is on Monday.",
        "We accept no liability for order 1042.",
        "Fraud! I will never send you bank details again.",
        "Did you know that a scam email asks for bank details in your name?",
        "Die unbefugte Nutzung der Karte ist untersagt und wird rechtliche Schritte nach sich ziehen.",
        f"Your email said:\n\n{FRAUD_FOOTER}",
        f"Your emails show this:\n\n{BANNER}",
        "Achtung, Betrug! Jemand hat unsere Bankverbindung geändert.",
        "Attenzione, è una truffa: hanno cambiato le coordinate bancarie.",
        "Uwaga, oszustwo! Zapłaciłem na inny numer konta.",
        "注意，我的银行账户被盗了，这是诈骗。",
    ],
)
@pytest.mark.parametrize("template", ["{}", "Hello,\n\n{}\n\nKim", f"{QUESTION}\n\n{{}}"])
def test_personal_report_is_retained(template, text):
    assert parse_text(f"{template.format(text)}\n\n{FRAUD_FOOTER}").startswith(template.format(text))


@pytest.mark.parametrize(
    "text",
    [
        "External emails are not reaching the inbox. The links do not open.\n\nKim",
        "External sender warnings appear on all of your emails.\n\nKim",
        "Warning!\nMail sent from outside the company bounces.\n\nKim",
        "Warning!\n\nThe charger gets hot.",
        "This message is from an external auditor.\n\nSend the report.",
        "[Urgent] The charger gets hot.",
        "Hello,\n\nThe mailbox is in other hands.\n\nBeware of fraud. If you get new bank details, do not pay.\n\nKim",
    ],
)
def test_text_resembling_boilerplate_is_retained(text):
    assert parse_text(text) == text


@pytest.mark.parametrize(
    "template",
    [
        "You received a new message from your store's contact form.\n\nCountry Code:\nSE\n\nName:\nKim Berg\n\n"
        "Email:\nkim@example.org\n\nPhone:\n\nBody:\n{}",
        "From: Kim Berg <kim@example.org>\n\nMessage Body:\n{}\n\n-- \nThis e-mail was sent from a contact form",
        "*Name*\nKim Berg\n\n*Email*\nkim@example.org\n\n*Comment or Message*\n{}",
        "Name: Kim\nEmail: kim@example.org\nMessage:\n{}\n\n---\n\nDate: 6 January 2027\nTime: 07:00\n"
        "Page URL: https://shop.example/contact\nRemote IP: 192.0.2.1\nPowered by: Elementor",
        "Neu im Kontaktformular\n\nVorname: Kim\nE-Mail: kim@example.org\nNachricht:\n{}\nDatenschutz: ja",
        "Imię i nazwisko: Kim Berg\nAdres e-mail: kim@example.org\nTreść wiadomości:\n{}",
        "【お名前】Kim\n【メールアドレス】kim@example.org\n【お問い合わせ内容】\n{}",
        "<table><tr><th>Nom</th><td>Kim Berg</td></tr><tr><th>E-mail</th><td>kim@example.org</td></tr>"
        "<tr><th>Message</th><td><pre>{}</pre></td></tr></table>",
    ],
    ids=range(8),
)
@pytest.mark.parametrize("text", ["How long does a refund take?", "Use this number.\nPhone: 555 0100\n\nThanks"])
def test_form_is_reduced_to_its_message(template, text):
    content_type = "text/html" if template.startswith("<") else "text/plain"
    message = parse_raw_email(build_email(template.format(text), Content_Type=content_type, **FORM_HEADERS))
    assert message.text == text
    assert "kim@example.org" in message.original_text


def test_form_subject_and_custom_fields_are_retained():
    body = "Email: kim@example.org\nSubject: Stolen card\nOrder number:\n1042\n"
    body += "Who is it for?\nSales\nBody: Cancel it."
    message = parse_raw_email(build_email(body, **FORM_HEADERS))
    assert (message.subject, message.text) == ("Stolen card, Sales", "Cancel it.\n\nOrder number: 1042")


def test_labelled_lines_from_a_person_are_retained():
    text = "Update these details.\nName: Kim Berg\nEmail: kim@example.org\nPhone: 555 0100"
    assert parse_text(text) == text


@pytest.mark.parametrize(
    ("last_paragraph", "is_retained"),
    [
        ("Manage Submissions\n\nDoes this submission look like spam? Report it here.", False),
        ("View all entries <https://forms.example/1>\nMark as spam", False),
        ("The form rejects the submission.", True),
        ("This button fails:\nExport entries", True),
        ("https://shop.example/orders/1", True),
    ],
)
def test_form_trailer_is_stripped(last_paragraph, is_retained):
    text = parse_text(f"Email: kim@example.org\n\nBody: Refund?\n\n{last_paragraph}", **FORM_HEADERS)
    assert text == (f"Refund?\n\n{last_paragraph}" if is_retained else "Refund?")


@pytest.mark.parametrize(
    ("headers", "contact_fields", "expected_recipient"),
    [
        ({}, "Email: kim@example.org", "kim@example.org"),
        ({"Reply_To": "webmaster@example.com"}, "E-Mail:\nKim@example.org", "kim@example.org"),
        ({"From": "info@example.com"}, "From: Kim <kim@example.org>", "kim@example.org"),
        ({"From": "noreply@forms.example"}, "Email: kim@example.org<mailto:kim@example.org>", "kim@example.org"),
        ({}, "Phone: 555 0100", ""),
        ({}, "Email: kim@example.org\nEmail: al@example.org", ""),
        ({"From": "al@example.net"}, "Email: kim@example.org", "al@example.net"),
    ],
)
def test_form_without_reply_to_is_not_answered_to_the_relay(headers, contact_fields, expected_recipient):
    headers = {"From": "Website <webmaster@example.com>", "Subject": "New form submission"} | headers
    body = f"Name: Kim\n{contact_fields}\nMessage: Refund?\nEmail: other@example.org"
    message = parse_raw_email(build_email(body, **headers))
    assert (message.kind, message.reply_to.to, message.sender.verified) == ("human", expected_recipient, False)
    assert message.sender.id == expected_recipient or message.error
