"""`deskhand report`."""

from contextlib import closing
from datetime import datetime
from typing import Annotated, Literal
lazy import asyncio

import typer

from bot.cli.output import JsonOption, print_json, print_text
from bot.errors import UserError
lazy from bot.config.settings import load_settings
lazy from bot.container import Container
lazy from bot.db.columns import get_current_time
lazy from bot.reports.digest import build_digest
lazy from bot.reports.layout import build_digest_card
lazy from bot.reports.periods import get_period_at
lazy from channels.email.outbound.bodies import render_card_blocks

_MIN_YEAR = 2000


def report(
    cadence: Annotated[Literal["daily", "weekly"], typer.Argument(metavar="daily|weekly", show_default=False)],
    day: Annotated[
        datetime | None,
        typer.Option("--date", formats=["%Y-%m-%d"], help="A day in the period. Defaults to the last complete period."),
    ] = None,
    is_current_period: Annotated[bool, typer.Option("--so-far", help="Report today or this week, so far.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the digest. Nothing is sent."""
    if day and is_current_period:
        raise UserError("Pass --date or --so-far, not both.")
    container = Container(load_settings())
    with closing(container.database):
        period = get_period_at(container.config, cadence, get_current_time())
        if day is None:
            period = period if is_current_period else period.shift_by(-1)
        elif day.year < _MIN_YEAR or day.date() > period.last_day:
            raise UserError(f"--date must lie between {_MIN_YEAR}-01-01 and {period.last_day}, not {day.date()}.")
        else:
            period = get_period_at(container.config, cadence, day.replace(hour=12, tzinfo=period.time_zone))
        digest = asyncio.run(build_digest(container, period))
    if as_json:
        print_json(digest.to_json())
    else:
        card = build_digest_card(digest, None, includes_requester_text=True)
        print_text("\n\n".join(block.text for block in render_card_blocks(card)))
