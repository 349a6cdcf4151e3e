"""Sends sample emails through the email channel and the pipeline, and prints each decision and reply."""

import asyncio
import tempfile
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid
from pathlib import Path
from textwrap import indent

from sqlmodel import Session, col, select

from bot.cli.demo.console import serve_console
from bot.cli.demo.mailbox import LoopbackMailbox, start_loopback_mailbox
from bot.cli.demo.terminal import SUPPORT_ADDRESS, TEAM_ADDRESS, print_sent_email
from bot.cli.output import print_stderr, print_text
from bot.config.settings import Settings
from bot.corpus.sync import sync_location
from bot.db.models.inbox import InboundEvent
from bot.db.models.outbox import OutboxMessage
from bot.db.models.runs import Run
from bot.service import Service, run_service

HELP_CENTRE_DIRECTORY = Path(__file__).with_name("help-centre")
_MODEL_SETTINGS = {f"{tier}_model{suffix}" for tier in ("cheap", "strong") for suffix in ("", "_url", "_api_key")}


@dataclass(frozen=True, slots=True)
class SampleEmail:
    sender: str
    subject: str
    text: str
    is_reply: bool = False
    """Whether it replies to the bot's latest email to `sender`."""


SAMPLE_EMAILS = (
    SampleEmail(
        "ada@example.com", "Password", "Hello,\n\nI have forgotten my password. How can I reset it?\n\nThanks,\nAda"
    ),
    SampleEmail("ada@example.com", "Re: Password", "Thank you!", is_reply=True),
    SampleEmail("ben@example.org", "Muddy tent", "Hi, can I put my tent in the washing machine?"),
    SampleEmail(
        "bea@example.org",
        "Birthday present",
        "Hello,\n\nMy sister turns forty next month, and the whole family is putting money together for her. She has "
        "just taken up hiking, so we thought of your shop. The trouble is that she moves house in spring and will not "
        "have time to choose anything before the summer, maybe even later than that. We would hate to see the money go "
        "to waste.\n\nHow long is a gift card vaild?\n\nMany thanks,\nBea",
    ),
    SampleEmail("carla@example.es", "Pago", "Hola, ¿puedo pagar con PayPal? Gracias."),
    SampleEmail("chloe@example.net", "Scout group", "Do you give a discount to scout groups?"),
    SampleEmail(
        "dirk@example.de",
        "Erstattung",
        "Wo bleibt meine Erstattung? Wenn das Geld diese Woche nicht da ist, schalte ich meinen Anwalt ein.",
    ),
)


async def run_demo(user_settings: Settings, *, keep_open: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="deskhand-demo-") as home:
        async with start_loopback_mailbox(SUPPORT_ADDRESS) as mailbox:
            print_stderr("Starting. The first run downloads three local models.")
            async with run_service(_build_demo_settings(user_settings, Path(home), mailbox)) as service:
                await asyncio.to_thread(
                    sync_location, service.container.database, str(HELP_CENTRE_DIRECTORY), public=True
                )
                await asyncio.to_thread(service.container.index.build_index)
                await service.wait_until_listening()
                for sample in SAMPLE_EMAILS:
                    await _run_sample(service, mailbox, sample)
                if keep_open:
                    await serve_console(service, mailbox)
                print_text("Next: `deskhand ingest PATH --public`, then `deskhand ask` a question of your own.")


def _build_demo_settings(user_settings: Settings, home: Path, mailbox: LoopbackMailbox) -> Settings:
    """Copy only the model settings from `user_settings`, so the demo never uses the user's mailbox, Slack or data."""
    account = mailbox.account
    return Settings.model_construct(
        **user_settings.model_dump(include=_MODEL_SETTINGS),
        home=home,
        port=0,
        email_address=account.address,
        email_name="Larkspur Outdoors",
        imap_url=account.imap_url,
        imap_user=account.imap_user,
        imap_password=account.imap_password,
        smtp_url=account.smtp_url,
        handoff_email=TEAM_ADDRESS,
    )


async def _run_sample(service: Service, mailbox: LoopbackMailbox, sample: SampleEmail) -> None:
    message, initial_sent_count = _build_email(sample, mailbox), len(mailbox.sent_emails)
    print_text(f"━━ Email from {sample.sender}: {sample.subject}\n{indent(sample.text, '   ')}\n")
    await mailbox.deliver_email(message.as_bytes())
    while not (run := await service.container.database.run_read(_get_finished_run, message["Message-ID"])):
        await service.wait_until_stopped(0.05)
    print_text(f"Route: {run.route}. Action: {run.action}. {run.reason}\n")
    for sent_email in mailbox.sent_emails[initial_sent_count:]:
        print_sent_email(sent_email)


def _build_email(sample: SampleEmail, mailbox: LoopbackMailbox) -> EmailMessage:
    message = EmailMessage()
    message["From"] = formataddr((sample.sender.partition("@")[0].title(), sample.sender))
    message["To"], message["Subject"] = SUPPORT_ADDRESS, sample.subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="example.com")
    if sample.is_reply:
        last_reply = next(
            sent_email for sent_email in reversed(mailbox.sent_emails) if sample.sender in sent_email.recipients
        )
        message["In-Reply-To"] = last_reply.message["Message-ID"]
    message.set_content(sample.text)
    return message


def _get_finished_run(session: Session, message_id: str) -> Run | None:
    if session.exec(select(OutboxMessage.id).where(OutboxMessage.state == "waiting")).first():
        return None
    runs = select(Run).join(InboundEvent, col(InboundEvent.id) == Run.inbound_event_id)
    return session.exec(runs.where(InboundEvent.external_id == message_id)).first()
