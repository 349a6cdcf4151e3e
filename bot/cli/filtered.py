"""`deskhand filtered`."""

from typing import Annotated

import typer

from bot.cli.database import open_database
from bot.cli.output import JsonOption, print_json, print_stderr, print_text
lazy from bot.pipeline.inbound import persistence
lazy from bot.pipeline.inbound.filters import list_filtered_mail

filtered_app = typer.Typer()


@filtered_app.callback(invoke_without_command=True)
def list_filtered(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=2**31, help="The maximum number of emails.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """List the filtered emails, which got no reply and no card, newest first."""
    if context.invoked_subcommand:
        return
    with open_database() as database, database.open_read_session() as session:
        events = list_filtered_mail(session, limit)
    for event in events:
        message = event.message
        if as_json:
            details = {"sender": event.sender_id, "subject": message.subject, "text": message.text}
            print_json({"id": event.id, "at": event.received_at.isoformat(), "reason": event.reason, **details})
        else:
            received_at = f"{event.received_at.astimezone():%Y-%m-%d %H:%M}"
            print_text(f"{event.id:>5}  {received_at}  {event.sender_id}  {message.subject}\n       {event.reason}")
    if not events:
        print_stderr("There are no filtered emails.")


@filtered_app.command()
def restore(inbound_event_id: Annotated[int, typer.Argument(metavar="ID", min=1, max=2**31)]) -> None:
    """Requeue a filtered email for `serve`. One from a person is answered; an automated one is handed off."""
    with open_database() as database, database.open_write_session() as session:
        persistence.restore_filtered_mail(session, inbound_event_id)
    print_stderr(f"Email {inbound_event_id} is restored.")
