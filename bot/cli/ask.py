"""`deskhand ask`."""

from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from bot.cli.output import JsonOption, print_json, print_stderr, print_text
from bot.errors import UserError
lazy from bot.config.settings import load_settings
lazy from bot.container import Container
lazy from bot.dry_run import (
    BatchQuestion,
    create_caller,
    read_questions,
    render_reply,
    route_questions,
    serialize_result,
)
lazy from routing.decision import Decision


def ask(
    text: Annotated[str | None, typer.Argument(help="The question.")] = None,
    batch: Annotated[Path | None, typer.Option(help='A file with one {"id", "text", "history"} per line.')] = None,
    role: Annotated[str, typer.Option("--as", help="The requester's role: team, customer or a custom role.")] = "team",
    identity: Annotated[str | None, typer.Option(help="The verified address or Slack id passed to tools.")] = None,
    assistant: Annotated[str, typer.Option(help="An assistant from deskhand.toml.")] = "default",
    as_json: JsonOption = False,
) -> None:
    """Route a question as a dry run, without sending or changing anything."""
    if bool(text and text.strip()) == (batch is not None):
        raise UserError('Pass either a question, as in `deskhand ask "How do I…?"`, or a file with --batch.')
    questions = read_questions(batch) if batch else [BatchQuestion(id="q1", text=text or "")]
    container = Container(load_settings())
    if error := container.config.find_channel_assistant_error(assistant):
        raise UserError(f"--assistant: {error}.")
    caller = create_caller(container.config, role, identity)
    if not container.corpus.count_sources(caller.audience):
        flag = " --public" if caller.audience == "public" else ""
        print_stderr(f"There is no knowledge for this requester yet. Add some with `deskhand ingest PATH{flag}`.")

    async def ask_questions() -> None:
        async with container:
            async for question, decision in route_questions(container.router, questions, caller, assistant):
                if as_json or batch:
                    print_json(serialize_result(question, decision, container.phrasebook))
                else:
                    _print_decision(render_reply(decision, container.phrasebook), decision)

    asyncio.run(ask_questions())


def _print_decision(reply: str, decision: Decision) -> None:
    outcome = decision.outcome
    print_text(f"{reply or '(no reply)'}\n")
    print_text(f"{decision.route} → {outcome.action}, confidence {decision.confidence:.2f}. {outcome.reason}")
    for proposed_write in outcome.writes:
        print_text(f"Would change: {proposed_write.plan}")
    for hit in outcome.cited_sources or decision.sources[:3]:
        print_text(f"{'Source' if outcome.cited_sources else 'Closest'}: {hit.title} ({hit.id}) {hit.url}".rstrip())
    if decision.model_call_count:
        cost = "cost unknown" if decision.cost_usd is None else f"${decision.cost_usd:.4f}"
        print_text(f"Model calls: {decision.model_call_count}, {decision.token_count:,} tokens, {cost}")
