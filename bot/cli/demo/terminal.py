"""Prints the demo's outgoing emails."""

from textwrap import indent

from bot.cli.demo.mailbox import SentEmail
from bot.cli.output import print_text

SUPPORT_ADDRESS, TEAM_ADDRESS = "support@larkspur.example", "team@larkspur.example"


def print_sent_email(sent_email: SentEmail) -> None:
    heading = "Hand-off" if TEAM_ADDRESS in sent_email.recipients else "Reply"
    print_text(
        f"{heading} to {', '.join(sent_email.recipients)}\n{indent(sent_email.text.strip(), '   │ ', lambda _: True)}\n"
    )
