"""Finding the author and text of a forwarded email, in the formats of common clients."""

from email.message import EmailMessage

import pytest

from tests.channels.email.builders import SUPPORT_ADDRESS, parse_raw_email

KIM, QUESTION = "kim@customer.example", "How long does a refund take?"
COLLEAGUE = f"pat@{SUPPORT_ADDRESS.partition('@')[2]}"
GMAIL_SEPARATOR = "---------- Forwarded message ---------"
GMAIL_HEADER = f"{GMAIL_SEPARATOR}\nFrom: Kim Berg <{KIM}>\nDate: Tue, 5 Jan 2027 at 16:10\nSubject: Refund\n"
HEADERS_BY_CLIENT = {
    "gmail": ("Fwd:", f"{GMAIL_HEADER}To: <{COLLEAGUE}>,\nSam <sam@other.example>\n\n"),
    "edited-subject": ("For you:", f"{GMAIL_HEADER}\n"),
    "outlook": ("FW:", f"{'_' * 32}\nFrom: Kim Berg <{KIM}<mailto:{KIM}>>\nSent: 5 January 2027\nSubject: Refund\n\n"),
    "outlook-2010": ("FW:", f"-----Original Message-----\nFrom: Berg, Kim [mailto:{KIM}]\nSubject: Refund\n\n"),
    "outlook-german": ("WG:", f"*Von:* Kim Berg <{KIM}>\n*Gesendet:* 5. Januar 2027\n*Betreff:* Refund\n\n"),
    "outlook-french": ("TR :", f"De : Kim Berg <{KIM}>\n\nEnvoyé : 5 janvier 2027\n\nObjet : Refund\n\n"),
    "apple": ("Fwd:", f'Begin forwarded message:\n\n> From: "Kim" <{KIM}>\n> Subject: Refund\n> Date: 5 Jan\n>\n> '),
    "thunderbird": ("Fwd:", f"-------- Forwarded Message --------\nSubject: \tRefund\nFrom: \tKim <{KIM}>\n\n\n"),
    "chinese": ("转发：", f"-------- 转发邮件信息 --------\n发件人：Kim <{KIM}>\n主题：Refund\n"),
    "wrapped-address": ("Fwd:", f"{GMAIL_SEPARATOR}\nFrom: Kim Berg <\n{KIM.upper()}>\nSubject: Refund\n\n"),
    "address-as-name": ("Fwd:", f'{GMAIL_SEPARATOR}\nFrom: "boss@other.example" <{KIM}>\nSubject: Refund\n\n'),
    "form": ("Fwd:", f"{GMAIL_SEPARATOR}\nFrom: no-reply@forms.example\nSubject: Refund\nReply-To: {KIM}\n\n"),
    "nested": ("Fwd:", f"{GMAIL_SEPARATOR}\nFrom: <{COLLEAGUE}>\nSubject: Fwd: Refund\n\nFYI\n\n{GMAIL_HEADER}\n"),
}


def build_email(subject, text, sender=COLLEAGUE):
    email = EmailMessage()
    email["From"], email["To"], email["Subject"] = sender, SUPPORT_ADDRESS, subject
    email.set_content(text)
    return email


def find_forward(email):
    return parse_raw_email(email.as_bytes()).forward


@pytest.mark.parametrize(("prefix", "header"), HEADERS_BY_CLIENT.values(), ids=HEADERS_BY_CLIENT)
def test_inline_forward_has_author_subject_and_text(prefix, header):
    forward = find_forward(build_email(f"{prefix} Refund", f"Yours?\n\n{header}{QUESTION}"))

    assert (forward.author.id, forward.subject, forward.text) == (KIM, "Refund", QUESTION)
    assert "Yours?" in forward.comment.split("\n")


@pytest.mark.parametrize(
    ("subject", "text", "expected_comment"),
    [
        ("FW: Re: Refund", f"{GMAIL_HEADER}\n{QUESTION}", ""),
        ("Fwd: Refund (phishing?)", f"{GMAIL_HEADER}\n{QUESTION}", "(phishing?)"),
        ("Fwd: Refund", f"> From: {KIM}\n> Subject: Refund\n>\n> {QUESTION}\n\nDo not reply.", "Do not reply."),
        (
            "Fwd: Refund",
            f"{GMAIL_HEADER}\n{QUESTION}\n\nOn 4 Jan 2027 at 10:00, <{COLLEAGUE}> wrote:\n> Gift cards?",
            "",
        ),
    ],
)
def test_forwarder_text_is_separated_from_author_text(subject, text, expected_comment):
    forward = find_forward(build_email(subject, text))

    assert (forward.text, forward.comment) == (QUESTION, expected_comment)


def test_attached_forward_has_author_subject_and_text():
    email = build_email("For you", "Yours?")
    email.add_attachment(build_email("Refund", QUESTION, KIM), filename="Refund.eml")

    forward = find_forward(email)

    assert (forward.author.id, forward.subject, forward.text) == (KIM, "Refund", QUESTION)


@pytest.mark.parametrize("author", ["Kim Berg", "no-reply@bank.example", COLLEAGUE, SUPPORT_ADDRESS])
def test_forward_without_customer_address_has_no_author(author):
    assert find_forward(build_email("FW: Refund", f"From: {author}\nSubject: Refund\n\n{QUESTION}")).author is None


def test_forward_of_two_customers_emails_has_no_author():
    email = build_email("For you", "Yours?")
    for author in (KIM, "lee@other.example"):
        email.add_attachment(build_email("Refund", QUESTION, author), filename="Refund.eml")

    assert find_forward(email).author is None


def test_header_lines_in_ordinary_email_are_no_forward():
    assert find_forward(build_email("Bounce", f"This fails:\nFrom: {KIM}\nTo: {COLLEAGUE}\n\nWhy?")) is None
