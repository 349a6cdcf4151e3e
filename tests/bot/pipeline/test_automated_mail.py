import asyncio
import itertools
from email.message import EmailMessage

import pytest

from bot.cli.demo.mailbox import start_loopback_mailbox
from bot.db.models.inbox import InboundEvent
from bot.db.models.outbox import OutboxMessage
from tests.bot.forked_process import fork_command
from tests.bot.installation import (
    HANDOFF_NOTICE,
    HOURS_ANSWER,
    HOURS_QUESTION,
    PASSWORD_QUESTION,
    SUPPORT_ADDRESS,
    TEAM_ADDRESS,
    UNANSWERABLE_QUESTION,
    Installation,
    build_email,
    wait_until,
)
from tests.servers.smtp import ACCEPT_AND_DISCONNECT

ADA = "ada@example.org"
BOILERPLATE = "Thank you for contacting Initech. Your request has been logged as ticket {} and will be reviewed."
DISTINCT_TEXTS = [
    "Purple monkeys dance.",
    "Quarterly figures look grim.",
    "Bring an umbrella tomorrow.",
    "Lunch is soup.",
]


def build_bounce(email):
    report = EmailMessage()
    report["From"], report["To"], report["Subject"] = (
        "MAILER-DAEMON@mx.example.org",
        SUPPORT_ADDRESS,
        "Undelivered Mail",
    )
    report.set_content("550 5.1.1 The mailbox does not exist.")
    report.add_attachment(email.message)
    return report


async def test_automated_mail_and_spam_are_filtered_and_restorable(installation):
    await installation.start_service('[email]\nblock = ["@Pest.example"]\nallow = ["friend@example.net"]')

    await installation.send_email(build_email("I am away until Monday.", Auto_Submitted="auto-replied"))
    await installation.send_email(
        build_email(
            "Our sale is on!", "news@shop.example", List_Unsubscribe="<mailto:u@shop.example>", Precedence="bulk"
        )
    )
    await installation.send_email(build_email(PASSWORD_QUESTION, "anyone@pest.example"))
    await installation.send_email(build_email(HOURS_QUESTION, "ben@example.org", X_Spam_Flag="YES"))

    assert installation.mailbox.sent_emails == installation.slack.posts == []
    spam_row, *other_rows = await installation.run_json_command("filtered", "--json")
    assert len(other_rows) == 3

    await installation.run_json_command("filtered", "restore", spam_row["id"])
    assert HOURS_ANSWER in (await installation.mailbox.wait_for_email("ben@example.org")).text
    assert (
        HOURS_ANSWER
        in (await installation.send_and_get_reply(HOURS_QUESTION, "friend@example.net", X_Spam_Flag="YES")).text
    )


async def test_dispute_notification_is_handed_off_without_reply(installation):
    await installation.start_service(slack=False)
    text = "A customer has disputed a payment of £80. Submit evidence by Friday or the chargeback stands."

    await installation.send_email(
        build_email(text, "no-reply@pay.example", "New dispute", Auto_Submitted="auto-generated")
    )

    assert [email.recipients for email in installation.mailbox.sent_emails] == [(TEAM_ADDRESS,)]
    assert installation.list_handoffs()[0]["priority"] == "P1"


async def test_bounce_marks_reply_undelivered_and_opens_handoff(installation):
    await installation.start_service(slack=False)
    reply = await installation.send_and_get_reply(PASSWORD_QUESTION)

    await installation.send_email(build_bounce(reply))

    [handoff] = installation.list_handoffs()
    assert "does not exist" in handoff["reason"]
    assert handoff["transcript"][1]["remark"] == "not delivered"
    assert [email.recipients for email in installation.mailbox.sent_emails] == [(ADA,), (TEAM_ADDRESS,)]


async def test_bounced_handoff_email_is_reported_only_in_slack(installation):
    await installation.start_service()
    await installation.send_and_get_reply(UNANSWERABLE_QUESTION)

    await installation.send_email(build_bounce(installation.list_emails_to(TEAM_ADDRESS)[0]))

    assert len(installation.list_emails_to(TEAM_ADDRESS)) == 1
    assert "not delivered" in installation.list_cards()[1].text


@pytest.mark.parametrize(
    ("smtp_failure", "expected_count", "reason"),
    [
        ("451 Try later", 1, None),
        ("554 Rejected", 0, "not delivered"),
        (ACCEPT_AND_DISCONNECT, 1, "may not have arrived"),
    ],
)
@pytest.mark.usefixtures("short_retry_delay")
async def test_failed_send_is_retried_only_without_duplicate_risk(installation, smtp_failure, expected_count, reason):
    await installation.start_service(slack=False)
    installation.mailbox.smtp_handler.data_faults.append(smtp_failure)

    await installation.send_email(build_email(PASSWORD_QUESTION))

    assert len(installation.list_emails_to(ADA)) == expected_count
    assert [reason in handoff["reason"] for handoff in installation.list_handoffs()] == ([True] if reason else [])


@pytest.mark.usefixtures("short_retry_delay")
async def test_pending_reply_is_withheld_after_agent_reply(installation):
    await installation.start_service(slack=False)
    installation.mailbox.smtp_handler.rejections[ADA] = "451 Greylisted"
    question = build_email(PASSWORD_QUESTION)
    await installation.mailbox.deliver_email(question.as_bytes())
    await wait_until(
        lambda: any(outbox_message.attempt_count for outbox_message in installation.list_rows(OutboxMessage))
    )

    agent_email = build_email("I will ring you.", SUPPORT_ADDRESS, To=ADA, In_Reply_To=question["Message-ID"])
    await installation.mailbox.deliver_email(agent_email.as_bytes(), "Sent")
    await wait_until(lambda: len(installation.list_rows(InboundEvent)) == 2)
    installation.mailbox.smtp_handler.rejections.clear()
    await installation.wait_until_idle()

    assert installation.mailbox.sent_emails == []
    assert [outbox_message.state for outbox_message in installation.list_rows(OutboxMessage)] == ["withheld"]


@pytest.mark.parametrize(
    "build_response",
    [
        lambda email, n: build_email(BOILERPLATE.format(n), "desk@initech.example", replying_to=email),
        lambda email, n: build_email(BOILERPLATE.format(n), "desk@initech.example", f"Ticket {n}"),
        lambda email, n: build_email(BOILERPLATE.format(n), f"case{n}@initech.example", f"Ticket {n}"),
        lambda email, n: build_email(DISTINCT_TEXTS[n % 4], f"case{n}@initech.example", replying_to=email),
        lambda email, n: build_email(
            DISTINCT_TEXTS[n % 4], "desk@initech.example", f"[#{n}] {email.message['Subject']}"
        ),
        lambda email, n: build_email(HOURS_QUESTION, "desk@initech.example", f"Ticket {n}"),
    ],
    ids=["in thread", "new threads", "new addresses", "new words and addresses", "new words and threads", "answerable"],
)
async def test_autoresponder_without_headers_is_stopped_within_three_replies(installation, build_response):
    await installation.start_service(slack=False)
    message = build_email(PASSWORD_QUESTION, "desk@initech.example", "Locked out")

    for number in range(5):
        initial_count = len(installation.mailbox.sent_emails)
        await installation.send_email(message)
        replies = [
            email for email in installation.mailbox.sent_emails[initial_count:] if TEAM_ADDRESS not in email.recipients
        ]
        if not replies:
            break
        message = build_response(replies[0], number)

    assert number <= 3
    assert installation.list_handoffs()


@pytest.mark.sqlite
async def test_reply_from_another_deskhand_is_filtered(installation, tmp_path):
    async with start_loopback_mailbox("help@other.example") as mailbox:
        other_installation = Installation(
            tmp_path / "other",
            mailbox,
            installation.slack,
            installation.models,
            load_demo_corpus=False,
            start_command=fork_command,
        )
        try:
            await asyncio.gather(installation.start_service(slack=False), other_installation.spawn_server(slack=False))
            reply = await installation.send_and_get_reply(PASSWORD_QUESTION, "help@other.example")
            await other_installation.send_email(reply.message)
        finally:
            await other_installation.stop_service()

    assert mailbox.sent_emails == []
    assert [inbound_event.state for inbound_event in other_installation.list_rows(InboundEvent)] == ["filtered"]


async def test_twelve_distinct_turns_do_not_trigger_loop_detection(installation):
    await installation.start_service(slack=False)
    questions = [
        PASSWORD_QUESTION,
        HOURS_QUESTION,
        "Can I pay with PayPal?",
        "Where can I find my invoice?",
        "Do gift cards expire?",
        "How do I unsubscribe from the newsletter?",
        "How do I change the email address on my account?",
        "Can I put my tent in the washing machine?",
        "How much does express delivery cost?",
        "Do you ship to Canada?",
        "How long is the warranty on a tent?",
        "How should I store my tent?",
    ]
    reply = None

    for question in questions:
        reply = await installation.send_and_get_reply(question, replying_to=reply)
        assert HANDOFF_NOTICE not in reply.text, question


async def test_same_question_from_one_domain_is_answered_for_each_sender(installation):
    await installation.start_service(slack=False)

    for number in range(5):
        assert (
            HOURS_ANSWER
            in (await installation.send_and_get_reply(HOURS_QUESTION, f"person{number}@initech.example")).text
        )


async def test_sender_rate_limit_opens_one_handoff_and_filters_excess(installation):
    await installation.start_service("[email]\nmails_per_sender_hour = 2", slack=False)

    for number, text in zip(range(5), itertools.cycle([PASSWORD_QUESTION, HOURS_QUESTION, "Do gift cards expire?"])):
        await installation.send_email(build_email(text, subject=f"Number {number}"))

    [handoff] = installation.list_handoffs()
    assert "limit of 2 mails" in handoff["reason"]
    assert [inbound_event.state for inbound_event in installation.list_rows(InboundEvent)] == ["done"] * 3 + [
        "filtered"
    ] * 2


async def test_global_rate_limit_applies_during_burst(installation):
    await installation.start_service("[email]\nmails_per_minute = 2", slack=False)

    for number in range(8):
        await installation.mailbox.deliver_email(build_email(HOURS_QUESTION, f"ben@example{number}.net").as_bytes())
    await wait_until(
        lambda: (
            sum(
                bool(outbox_message.attempt_count or outbox_message.sent_at)
                for outbox_message in installation.list_rows(OutboxMessage)
            )
            == 8
        )
    )

    assert len(installation.mailbox.sent_emails) == 2


async def test_global_rate_limit_defers_excess_email(installation):
    await installation.start_service("[email]\nmails_per_minute = 1", slack=False)
    await installation.send_and_get_reply(PASSWORD_QUESTION)

    await installation.mailbox.deliver_email(build_email(HOURS_QUESTION, "ben@example.net").as_bytes())
    [deferred_message] = await wait_until(
        lambda: [
            outbox_message for outbox_message in installation.list_rows(OutboxMessage) if outbox_message.attempt_count
        ]
    )

    assert deferred_message.state == "waiting"
    assert len(installation.mailbox.sent_emails) == 1
