"""Scores verification with a model, which is any OpenAI-compatible server.

    python -m benchmarks.grounding answers ANSWERS.jsonl --url URL
    python -m benchmarks.grounding tasks --url URL

Each line of ANSWERS.jsonl has `question`, `passages`, `answer` and people's `faithfulness` rating from 1 to 4.
`tasks` uses the model-labelled replies in data/task_replies.toml. Without --url, only the code checks run.
A case whose model call fails is counted separately, and sets the exit status to 1.
"""

import argparse
import asyncio
import json
import sys
import tomllib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from routing.errors import ModelError
from routing.execution_log import ExecutionLog
from routing.models.chat import ModelSpec
from routing.models.gateway import ModelGateway, TierConfig
from routing.request import Request
from routing.tasks.state import TaskRound, TaskState, TaskTurn, ToolCallEntry
from routing.tasks.verification import TaskEvidence, check_reply, verify_reply
from routing.verification.drafts import AnswerDraft, check_draft, verify_drafts
from tests.servers.tasks import ADA, NullUsageLedger

TASK_REPLIES_PATH = Path(__file__).parent / "data" / "task_replies.toml"


@dataclass(frozen=True)
class GroundingCase:
    text: str
    is_supported: bool
    find_errors: Callable[[ModelGateway | None], Awaitable[tuple[str, ...]]]


async def find_answer_errors(draft: AnswerDraft, gateway: ModelGateway | None) -> tuple[str, ...]:
    return (await verify_drafts(gateway, [draft], ExecutionLog()))[0] if gateway else check_draft(draft)


async def find_reply_errors(reply: str, evidence: TaskEvidence, gateway: ModelGateway | None) -> tuple[str, ...]:
    return (
        (await verify_reply(gateway, reply, evidence, ExecutionLog())).errors
        if gateway
        else check_reply(reply, evidence)
    )


def load_answers(path: Path) -> Iterator[GroundingCase]:
    """Yield the cases in `path`, skipping answers rated from 3 to under 4, which are ambiguous."""
    for row in map(json.loads, filter(None, path.read_text(encoding="utf-8").split("\n"))):
        if not 3 <= row["faithfulness"] < 4:
            draft = AnswerDraft(row["answer"], tuple(row["passages"]), row["question"])
            yield GroundingCase(draft.text, row["faithfulness"] == 4, partial(find_answer_errors, draft))


def load_task_replies() -> Iterator[GroundingCase]:
    data = tomllib.loads(TASK_REPLIES_PATH.read_text(encoding="utf-8"))
    for scenario in data["scenarios"]:
        entries = [
            ToolCallEntry(id=str(index), is_record="status" not in call, **{"status": "success"} | call)
            for index, call in enumerate(scenario["calls"])
        ]
        state = TaskState(version=1, caller=ADA, turns=[TaskTurn(request_text="", rounds=[TaskRound(entries=entries)])])
        evidence = TaskEvidence(Request("", ADA), state, data["instructions"], data["tools"])
        for label in ("false", "true"):
            for reply in scenario.get(label, ()):
                yield GroundingCase(reply, label == "true", partial(find_reply_errors, reply, evidence))


async def score_cases(
    cases: list[GroundingCase], gateway: ModelGateway | None, *, shows_errors: bool
) -> dict[str, int]:
    counts = dict.fromkeys(("bad", "bad_rejected", "good", "good_passed", "model_failures"), 0)
    for case in cases:
        try:
            errors = await case.find_errors(gateway)
        except ModelError:
            counts["model_failures"] += 1
            continue
        is_correct = case.is_supported != bool(errors)
        counts["good" if case.is_supported else "bad"] += 1
        counts["good_passed" if case.is_supported else "bad_rejected"] += is_correct
        if shows_errors and not is_correct:
            print(f"{case.text!r}: {' '.join(errors) or 'passed'}", file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=("answers", "tasks"))
    parser.add_argument("path", type=Path, nargs="?", help="ANSWERS.jsonl")
    parser.add_argument("--url", help="the server's base URL, ending in /v1")
    parser.add_argument("--model", default="cheap", help="the model's name on that server")
    parser.add_argument("--show", action="store_true", help="print each case that was judged incorrectly")
    options = parser.parse_args()
    if (options.suite == "answers") != bool(options.path):
        parser.error("`answers` requires a path, and `tasks` takes none")
    cases = list(load_answers(options.path) if options.path else load_task_replies())
    gateway = (
        ModelGateway({"cheap": TierConfig((ModelSpec(options.model, options.url),))}, NullUsageLedger())
        if options.url
        else None
    )
    counts = asyncio.run(score_cases(cases, gateway, shows_errors=options.show))
    percentages = {
        f"{name}_percent": round(100 * counts[name] / counts[total], 1)
        for name, total in (("bad_rejected", "bad"), ("good_passed", "good"))
        if counts[total]
    }
    print(json.dumps(counts | percentages))
    sys.exit(bool(counts["model_failures"]))


if __name__ == "__main__":
    main()
