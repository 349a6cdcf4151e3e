"""Email that software writes from a person's mailbox or a server, and similar email that people write."""

import pytest

from tests.channels.email.builders import build_calendar_part, build_email, build_multipart_email, parse_raw_email

REPLY_HEADERS = {"Subject": "Re: Help", "In_Reply_To": "<0@example.com>"}
QUOTE = "\n\nOn Wed, 6 Jan 2027 at 07:00, Support <support@example.com> wrote:\n> Any questions?"
OUTLOOK_QUOTE = (
    f"\n{'_' * 32}\nFrom: Support <support@example.com>\nSent: Monday, January 4, 2027 2:25 PM\n"
    "To: Kim\nSubject: Help\n\nAny questions?"
)
GMAIL_REACTION_PART = 'Content-Type: text/vnd.google.email-reaction+json\n\n{"version":1,"emoji":"👍"}'
GOOGLE = "-//Google Inc//Google Calendar 70.9054//EN"
GOOGLE_TEMPLATE = "\n\nOnboarding call\nTuesday Jan 12, 2027\n\nInvitation from Google Calendar: https://example.net/"


@pytest.mark.parametrize(
    "parts",
    [
        (f"\n👍\n\nKim reacted via Gmail\n<https://example.net/about>{QUOTE}", GMAIL_REACTION_PART),
        (f"\n😢\n\nK. Berg hat über Gmail reagiert{QUOTE}", GMAIL_REACTION_PART),
        (f"\n🎉\n\nKim さんが Gmail でリアクションしました{QUOTE}", GMAIL_REACTION_PART),
        ("Content-Disposition: reaction\n\n👍🏽",),
        (f"\n{QUOTE}", "Content-Disposition: reaction\n\n❤️"),
        (f"\n[like]  Berg, Kim reacted to your message:{OUTLOOK_QUOTE}",),
        (f"\n[heart]\nKim zareagował na Twoją wiadomość:{OUTLOOK_QUOTE}",),
        ("Content-Type: text/html\n\n<table><td><img alt=like><td>Kim a réagi à votre message :</table><hr>Help?",),
    ],
)
def test_reaction_is_automatic_reply(parts):
    message = parse_raw_email(build_multipart_email(*parts, **REPLY_HEADERS))
    assert (message.kind, message.attachments) == ("auto_reply", ())


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (
            (f"\n👍\nIt still fails in Gmail\nKim reacted via Gmail{QUOTE}", GMAIL_REACTION_PART),
            "It still fails in Gmail",
        ),
        (("\nAnd the invoice?", "Content-Disposition: reaction\n\n👍"), "And the invoice?"),
        (("\n[like] Jo reacted to your message:\nWhat is this",), "[like] Jo reacted to your message:\nWhat is this"),
    ],
)
def test_words_beside_reaction_are_read(parts, text):
    message = parse_raw_email(build_multipart_email(*parts, **REPLY_HEADERS))
    assert (message.kind, message.text) == ("human", text)


def parse_meeting_response(body, *lines, producer="Example"):
    part = build_calendar_part("REPLY", *lines, producer=producer)
    return parse_raw_email(
        build_multipart_email(f"\n{body}", part, subtype="alternative", Auto_Submitted="auto-generated")
    )


@pytest.mark.parametrize(
    ("body", "producer"),
    [
        ("", "Microsoft Exchange Server 2010"),
        ("Kim has declined your event invitation.", "Mozilla"),
        ("Kim has accepted your invitation to the event: Onboarding call, scheduled for 12 January at 2 PM.", "Apple"),
        ("Kim <kim@example.org> hat Ihre Einladung mit Vorbehalt angenommen.", "Mozilla"),
        ("Accepted: Onboarding call\nWhen: Tuesday 14:00", "Example"),
        ("Sent from my iPhone", "Microsoft Exchange Server 2010"),
        (
            "This email is confidential and intended only for the named recipient. If you received it in error, "
            "delete it.",
            "Microsoft Exchange Server 2010",
        ),
        ("Yes, I will attend.", "Zimbra"),
        (f"Kim telah menerima undangan ini.{GOOGLE_TEMPLATE}", GOOGLE),
        ("Declined because I am out of office", "Example"),
    ],
)
def test_meeting_response_is_automatic_reply(body, producer):
    assert parse_meeting_response(body, "DESCRIPTION:Our agenda", producer=producer).kind == "auto_reply"


@pytest.mark.parametrize(
    ("body", "line", "producer", "text"),
    [
        ("Can Jo join?", "COMMENT:Can Jo join?\\n", "Microsoft Exchange Server 2010", "Can Jo join?"),
        ("", "COMMENT:Call my mobile", "Example", "Call my mobile"),
        ("Kim has accepted your invitation.\n\nMy card was declined.", "", "Example", "My card was declined."),
        ("Kim here, my card was declined", "", "Example", "Kim here, my card was declined"),
        ("When: can we start earlier?", "", "Example", "When: can we start earlier?"),
        (GOOGLE_TEMPLATE, 'ATTENDEE;X-RESPONSE-COMMENT="I&#39\\;m late":mailto:kim@example.org', GOOGLE, "I'm late"),
        (f'Kim has accepted this invitation with a note:\n"Bring Jo"{GOOGLE_TEMPLATE}', "", GOOGLE, "Bring Jo"),
    ],
)
def test_note_in_meeting_response_is_read(body, line, producer, text):
    message = parse_meeting_response(body, line, producer=producer)
    assert (message.kind, message.text) == ("human", text)


def test_proposed_new_time_is_human():
    message = parse_raw_email(build_multipart_email(build_calendar_part("COUNTER", "DTSTART;VALUE=DATE:20270113")))
    assert (message.kind, message.text) == ("human", "Proposed new time: Onboarding call\nWhen: 2027-01-13")


@pytest.mark.parametrize(
    "text",
    [
        "I am out of the office until 12 January.",
        "Hello,\n\nThank you for your email. I'm currently on annual leave with limited access to email and will be\n"
        "back on Monday, 18 January. For urgent matters, please contact Jo Lee at jo@example.org or +44 20 7946 0000."
        "\n\nKind regards,\nKim Berg\nHead of Sales | Acme Ltd",
        "I am away until Monday and will reply when I return.",
        "Guten Tag,\nich bin bis zum 12.01.2027 nicht im Büro. Ihre E-Mail wird nicht weitergeleitet. In dringenden "
        "Fällen wenden Sie sich bitte an Frau Roth.\n\nMit freundlichen Grüßen\nKim Berg",
        "Bonjour,\nJe suis en congé jusqu'au 12 janvier. Je vous répondrai dès mon retour.\nCordialement,\nKim",
        "Estaré fuera de la oficina hasta el 12 de enero. Para asuntos urgentes, contacte con Ana.",
        "Sono fuori ufficio fino al 12 gennaio. Risponderò al mio rientro.",
        "Estou de férias até 12 de janeiro, com acesso limitado ao e-mail.",
        "Ik ben afwezig tot 12 januari. Voor dringende zaken kunt u contact opnemen met Jan.",
        "Jag har semester till den 12 januari och svarar när jag är tillbaka.",
        "Jeg er ikke på kontoret før 12. januar.",
        "Olen lomalla 12.1. asti. Kiireellisissä asioissa ota yhteyttä Jariin.",
        "Przebywam na urlopie do 12 stycznia. W pilnych sprawach proszę o kontakt z Anną.",
        "Jsem mimo kancelář do 12. ledna.",
        "12 Ocak tarihine kadar ofis dışında olacağım.",
        "Я в отпуске до 12 января. По срочным вопросам обращайтесь к Анне.",
        "您好，我正在休假，1月12日返回。如有紧急事项，请联系李明。",
        "1月12日まで不在にしております。お急ぎの場合は、田中までご連絡ください。",
        "1월 12일까지 부재중입니다. 긴급한 용무는 김민수에게 연락 바랍니다.",
    ],
)
def test_out_of_office_without_headers_is_automatic_reply(text):
    assert parse_raw_email(build_email(text, Subject="Re: Help")).kind == "auto_reply"
    assert parse_raw_email(build_email(text, Subject="Out of office until 12 January")).kind == "auto_reply"
    assert parse_raw_email(build_email(text, Subject="Close my account")).kind == "human"


@pytest.mark.parametrize(
    "text",
    [
        "I am on holiday until Monday.",
        "I am out of the office until Monday. How long does a refund take?",
        "I am out of the office until Monday, so please leave it with the neighbour.",
        "I'm out of office this week and the export stopped working.",
        "I am out of the office until Monday. Go ahead.",
        "I am out of the office until Monday. Yes.",
        "I am out of the office until Monday. Tuesday works.",
        "I am out of the office today. Tuesday at 10 works",
        "I am out of the office and have no access to the dashboard.",
        "I'm out of the office until Monday. Please email the invoice to jo@example.org.",
        "I am out of office. I will return the lamp on Monday.",
        "Ich bin nicht im Büro und habe keinen Zugriff auf das Portal.",
        "Je suis en vacances et c'est urgent.",
        "I was out of the office when the courier came.",
        "I am away with limited access to email. Contact me on 0123 456.",
        "I'm out of the office. Please contact my bank.",
        "My out of office message does not turn off.",
        "Out of office replies are sent twice.",
        "I am out of the office until Monday.\n\nRegards\nKim\n\nP.S. The lid arrived cracked",
        "Ich bin bis Montag nicht im Büro, bitte schicken Sie die Ware an meine Privatadresse.",
        "Ich bin nicht im Büro. Der Drucker streikt schon wieder.",
        "Je suis absent du bureau, merci de décaler la livraison.",
        "Estoy fuera de la oficina y la aplicación no abre.",
        "我不在办公室，请改地址。",
        "不在にしておりますので、来週に変更してください。",
    ],
)
def test_person_who_mentions_absence_is_human(text):
    assert parse_raw_email(build_email(text, **REPLY_HEADERS)).kind == "human"


SAMPLE_PART = "Content-Type: message/rfc822\n\nSubject: Re: Help\n\nOn its way."


@pytest.mark.parametrize(
    ("parts", "headers", "kind"),
    [
        (["\nReport", "Content-Type: message/feedback-report\n\nFeedback-Type: abuse"], {}, "notice"),
        ([SAMPLE_PART], {"From": "staff@example.net", "Subject": "complaint about message from 192.0.2.1"}, "notice"),
        ([SAMPLE_PART], {"From": "fbl@example.net", "Subject": "Fw: Help"}, "notice"),
        (["\nThis is an email abuse report for an email message received from IP 192.0.2.1"], {}, "notice"),
        (["\nSee", SAMPLE_PART], {"From": "abuse@example.net", "Subject": "Abuse Report"}, "notice"),
        (["\nSee"], {"Subject": "Report Domain: example.com Submitter: example.net Report-ID: 1"}, "notice"),
        (["\nI want to report this seller.", SAMPLE_PART], {"Subject": "Abuse report"}, "human"),
        (["\nWho handles these at your end?"], {"From": "abuse@example.net", "Subject": "Spam complaint"}, "human"),
        (["\nYou are not a member of this mailing list."], {"From": "dev-admin@example.net"}, "bounce"),
        (["\nDuplicated Message-ID"], {"From": "dev-admin@example.net", "X_MLServer": "fml"}, "bounce"),
        (["\nIhre Nachricht wurde abgelehnt."], {"From": "dev-owner@example.net", "List_Id": "<dev.x>"}, "notice"),
        (["\nYour message awaits moderator approval."], {"From": "sympa@example.net"}, "notice"),
        (["\nYou are not authorized to send mail to the DEV list."], {"From": "LISTSERV@example.net"}, "bounce"),
        (["\nOnly subscribers may post."], {"From": "dev-help@example.net", "Mailing_List": "run by ezmlm"}, "bounce"),
        (["\nMy message was rejected by your form."], {"From": "it-admin@example.org"}, "human"),
        (["\nHelp"], {"From": "it-admin@example.org", "List_Post": "<mailto:dev@example.net>"}, "human"),
    ],
)
def test_abuse_reports_and_list_errors_are_not_human(parts, headers, kind):
    assert parse_raw_email(build_multipart_email(*parts, **headers)).kind == kind
