"""`deskhand memory`."""

from dataclasses import asdict
from typing import Annotated

import typer

from bot.cli.database import open_database
from bot.cli.output import JsonOption, print_json, print_stderr, print_text
lazy from bot.conversations.facts import delete_facts, load_facts

memory_app = typer.Typer(help="Show or erase the long-term facts about a verified person.", no_args_is_help=True)


def _normalize_person_id(person: str) -> str:
    return person.lower() if "@" in person else person


PersonIdArgument = Annotated[
    str, typer.Argument(help="An email address or Slack user id.", callback=_normalize_person_id)
]


@memory_app.command()
def show(person: PersonIdArgument, as_json: JsonOption = False) -> None:
    """Show the stored facts about a person."""
    with open_database() as database, database.open_read_session() as session:
        facts = load_facts(session, person)
    for fact in facts:
        if as_json:
            print_json(asdict(fact))
        else:
            print_text(f"{fact.name}: {fact.value}")
    if not facts:
        print_stderr(f"Nothing is remembered about {person}.")


@memory_app.command()
def erase(person: PersonIdArgument) -> None:
    """Erase the stored facts about a person. Their conversations are kept."""
    with open_database() as database, database.open_write_session() as session:
        deleted_count = delete_facts(session, person)
    print_stderr(f"Facts erased: {deleted_count}.")
