"""`deskhand costs`."""

from typing import Annotated

import typer

from bot.cli.database import open_database
from bot.cli.output import JsonOption, print_json, print_stderr, print_text
lazy from bot.conversations.token_usage import list_token_usage

_JSON_KEYS = {"call_count": "calls"}
"""Documented `--json` keys that differ from their column name."""


def costs(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="The number of days.")] = 30, as_json: JsonOption = False
) -> None:
    """Show model calls, tokens and cost, by day (UTC) and model."""
    with open_database() as database, database.open_read_session() as session:
        rows = list_token_usage(session, days)
    for row in rows:
        if as_json:
            print_json({_JSON_KEYS.get(name, name): value for name, value in row.model_dump(mode="json").items()})
        else:
            cost = "cost unknown" if row.cost_usd is None else f"${row.cost_usd:.4f}"
            tokens = row.prompt_tokens + row.completion_tokens
            print_text(f"{row.day}  {row.tier:<6}  {row.model}  {row.call_count:,} calls  {tokens:,} tokens  {cost}")
    if not rows:
        print_stderr("No model has been called.")
