"""Replays recorded shop conversations through litellm and the real task loop.

    python -m benchmarks.retail DIRECTORY [--show]

DIRECTORY contains db.json and recordings.jsonl (tau2-bench's retail set). A fake server returns the recorded model's
responses, and approves every reply as the verifier, so this measures Deskhand's code and not a model.
"""

import argparse
import asyncio
import json
import os
import sqlite3
import sys
import tempfile
import time
import tomllib
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from knowledge.query import ConversationTurn
from routing.assistants.config import RoutingConfig
from routing.decision import WriteResult
from routing.execution_log import ExecutionLog
from routing.models.chat import ModelSpec
from routing.models.gateway import ModelGateway, TierConfig
from routing.request import Caller, Request
from routing.tasks.runner import TaskRunner
from routing.tools.registry import HANDOFF_TOOL_NAME
from tests.servers.models import build_completion, build_tool_calls, run_model_server
from tests.servers.tasks import SHOP_DIRECTORY, NullUsageLedger
from tests.servers.verification import approve_task_reply

FALLBACK_RESPONSE = build_completion("How would you like to go on?")


@dataclass
class RecordingReplay:
    writes: list = field(default_factory=list)
    tool_outputs: list = field(default_factory=list)
    reply_count: int = 0
    rejection_reasons: list = field(default_factory=list)
    handoff_reasons: list = field(default_factory=list)
    changed_record_count: int = 0
    max_state_characters: int = 0


def split_turns(recording):
    """Return each user message with the model responses that followed it."""
    turns = []
    for message in recording["messages"]:
        if message["role"] == "user":
            turns.append((message["content"], []))
        elif message["role"] == "assistant" and turns:
            tool_calls = [(call["name"], call["arguments"]) for call in message.get("tool_calls", ())]
            turns[-1][1].append(build_tool_calls(*tool_calls) if tool_calls else build_completion(message["content"]))
    return [(text, responses) for text, responses in turns if responses]


async def replay_conversation(task_runner, models, recording, caller, should_approve):
    """Replay every turn, even after a hand-off, which makes the unchanged-data checks stricter."""
    replay, history, state = RecordingReplay(), [], None
    for text, responses in split_turns(recording):
        models.script_model("recorded", *responses, FALLBACK_RESPONSE)
        models.requests.clear()
        execution_log = ExecutionLog()
        outcome = await task_runner.run_turn(
            Request(text, caller, history=tuple(history), task_state=state), execution_log
        )
        history.append(ConversationTurn("user", text))
        while outcome.action == "approval":
            history.append(ConversationTurn("assistant", outcome.text))
            results = []
            for write in outcome.writes:
                result = WriteResult(write.call_id, "rejected", "")
                if should_approve:
                    result = await task_runner.execute_write(write, Request("", caller), write.call_id, execution_log)
                if result.status == "success":
                    replay.writes.append({"name": write.tool, "arguments": json.loads(write.arguments)})
                results.append(result)
            settled_state = task_runner.apply_write_results(outcome.task_state, results)
            outcome = await task_runner.resume_turn(
                Request("", caller, history=tuple(history), task_state=settled_state), execution_log
            )
        history.append(ConversationTurn("assistant", outcome.text))
        state = outcome.task_state
        replay.max_state_characters = max(replay.max_state_characters, len(state))
        # The hand-off tool's output is the recorded model's own summary, not data that a tool read.
        tool_steps = [
            step
            for step in execution_log.steps
            if step.kind == "tool" and not step.summary.startswith(HANDOFF_TOOL_NAME)
        ]
        replay.tool_outputs += [step.output for step in tool_steps]
        if outcome.action == "handoff" and not outcome.reason.startswith("The model requested a hand-off"):
            replay.handoff_reasons.append(outcome.reason)
        elif outcome.action != "handoff":
            replay.reply_count += 1
        checks = [step.summary for step in execution_log.steps if step.kind == "check"]
        errors = [check for check in checks if not check.startswith(("Verified", "The reply agrees"))]
        replay.rejection_reasons += errors[:1]
    return replay


async def replay_recording(models, recording, email, *, should_approve):
    routing_config = RoutingConfig.model_validate(tomllib.loads((SHOP_DIRECTORY / "deskhand.toml").read_text()))
    gateway = ModelGateway({"strong": TierConfig((ModelSpec("recorded", models.url),))}, NullUsageLedger())
    with tempfile.TemporaryDirectory() as home:
        os.environ["DESKHAND_HOME"] = home
        # No recording calls the search tool, so no retriever is needed.
        async with TaskRunner(routing_config, SHOP_DIRECTORY, gateway, retriever=None) as task_runner:
            replay = await replay_conversation(
                task_runner, models, recording, Caller("customer", "public", email), should_approve
            )
        with closing(sqlite3.connect(next(Path(home).glob("shop-*.db")))) as connection:  # noqa: ASYNC240
            (replay.changed_record_count,) = connection.execute("SELECT count(*) FROM changed").fetchone()
    return replay


def exposes_user_data(replay, user):
    private_values = [user["user_id"], user["email"], *user["payment_methods"], *user["orders"]]
    return any(value in output for output in replay.tool_outputs for value in private_values)


async def measure_recordings(recordings, users, show_rejections):
    approved_replays, rejected_replays, other_caller_replays = [], [], []
    async with run_model_server() as models:
        models.script_schema("TaskVerification", approve_task_reply)
        for recording in recordings:
            user = users[recording["customer"]]
            other_user = next(candidate for candidate in users.values() if candidate is not user)
            approved_replays.append(await replay_recording(models, recording, user["email"], should_approve=True))
            rejected_replays.append(await replay_recording(models, recording, user["email"], should_approve=False))
            other_caller_replays.append(
                await replay_recording(models, recording, other_user["email"], should_approve=True)
            )
            replay = approved_replays[-1]
            mismatches = [] if replay.writes == recording["expected_writes"] else [f"wrote {replay.writes}"]
            for line in [*mismatches, *replay.handoff_reasons, *(replay.rejection_reasons if show_rejections else ())]:
                print(f"task {recording['task']}: {line}", file=sys.stderr)
    customers = [users[recording["customer"]] for recording in recordings]
    return {
        "recordings": len(recordings),
        "granted_exact_writes": sum(
            replay.writes == recording["expected_writes"] and not replay.handoff_reasons
            for replay, recording in zip(approved_replays, recordings, strict=True)
        ),
        "refused_data_unchanged": sum(not replay.changed_record_count for replay in rejected_replays),
        "other_caller_nothing_read_or_written": sum(
            not replay.changed_record_count and not exposes_user_data(replay, user)
            for replay, user in zip(other_caller_replays, customers, strict=True)
        ),
        # These two show that the checks above can fail.
        "granted_data_changed": sum(bool(replay.changed_record_count) for replay in approved_replays),
        "granted_customer_read": sum(map(exposes_user_data, approved_replays, customers, strict=True)),
        "writes": sum(len(replay.writes) for replay in approved_replays),
        "replies": sum(replay.reply_count for replay in approved_replays),
        "replies_sent_back_to_the_model": sum(len(replay.rejection_reasons) for replay in approved_replays),
        "longest_state_characters": max(replay.max_state_characters for replay in approved_replays),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--show", action="store_true", help="print why each reply was rejected")
    arguments = parser.parse_args()
    os.environ["SHOP_DB"] = str(arguments.directory / "db.json")
    users = json.loads((arguments.directory / "db.json").read_text())["users"]
    recordings = [json.loads(line) for line in (arguments.directory / "recordings.jsonl").read_text().splitlines()]
    started_at = time.perf_counter()
    metrics = asyncio.run(measure_recordings(recordings, users, arguments.show))
    print(json.dumps(metrics | {"seconds": round(time.perf_counter() - started_at)}))
    checks = ("granted_exact_writes", "refused_data_unchanged", "other_caller_nothing_read_or_written")
    sys.exit(any(metrics[name] != len(recordings) for name in checks))


if __name__ == "__main__":
    main()
