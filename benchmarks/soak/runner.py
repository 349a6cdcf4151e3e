"""Runs a soak plan against an installation, one fault at a time."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO
from unittest.mock import patch

from benchmarks.soak import checks
from benchmarks.soak.checks import FaultResult
from benchmarks.soak.plan import (
    APPROVAL_THRESHOLD,
    KILL_POINTS,
    OUTAGES,
    FaultRound,
    SoakConversation,
    SoakPlan,
    build_plan,
)
from benchmarks.soak.report import build_report
from benchmarks.soak.services import SoakServices, start_services
from benchmarks.soak.storage import SoakStorage, create_storage
from benchmarks.soak.supervisor import CommandStarter, ProcessGroup, start_executable, supervise_processes
from bot.db.cluster import HEARTBEAT_TIMEOUT_SECONDS
from tests.bot.installation import Installation, wait_until

_CONFIG = """
[models]
daily_tokens = 1_000_000_000
[tools.bookings]
python = "{tools}"
[roles.lead]
members = ["{agent}"]
approves = true
[[permissions]]
tools = ["*_booking"]
effect = "allow"
when = {{ booking = {{ at_most = {approval_above} }} }}
"""
_IDLE_SECONDS = 1.5
_FAILOVER_SECONDS = HEARTBEAT_TIMEOUT_SECONDS + 4
_TYPING_DELAY_SECONDS = 0.05
_STEADY_STATE_BATCH_SIZE = 40
"""Conversations per batch. On a slow machine, a continuous stream would build a backlog that resembles a leak."""


@dataclass(frozen=True)
class SoakOptions:
    database: str = "sqlite"
    messages: int = 2000
    kills: int = 30
    seed: int = 1
    outage_seconds: float = 15
    per_second: float = 4
    idle_timeout_seconds: float = 180
    """How long to wait for output while messages are pending, before continuing without them."""
    mount: bool = True


async def run_soak(options: SoakOptions, log_file: TextIO, start_command: CommandStarter = start_executable) -> dict:
    """Run the soak test and return its report. Process logs are written to `log_file`."""
    outages = tuple(outage for outage in OUTAGES if options.database == "postgres" or outage != "database restart")
    plan = build_plan(options.seed, options.messages, options.kills, outages)
    with create_storage(options.database, may_mount=options.mount) as storage:
        async with (
            start_services(plan.conversations, options.seed) as services,
            _start_installation(services, storage, log_file, start_command) as process_group,
        ):
            runner = _SoakRunner(options, services, storage, process_group, log_file)
            await runner.run_plan(plan)
    return {
        "database": options.database,
        "seed": options.seed,
        "full_disk": "a tmpfs" if storage.is_tmpfs else "a limit on file size",
        "unplanned_exits": [
            last_line for server_process in process_group.processes for last_line in server_process.unplanned_exits
        ],
        **build_report(
            plan.conversations,
            services.observer,
            runner.fault_results,
            runner.peak_megabytes,
            runner.steady_state_megabytes,
        ),
    }


@asynccontextmanager
async def _start_installation(
    services: SoakServices, storage: SoakStorage, log_file: TextIO, start_command: CommandStarter
) -> AsyncIterator[ProcessGroup]:
    shared_environment = {"DESKHAND_DATABASE_URL": storage.postgres.create_database() if storage.postgres else ""}
    with patch.dict(os.environ, shared_environment):
        installation = Installation(storage.home_directories[0], services.imap, services.slack, services.models)
    config_path, tools_path = storage.directory / "deskhand.toml", Path(__file__).with_name("tools.py")
    config_path.write_text(
        _CONFIG.format(tools=tools_path, agent=services.slack.agent.id, approval_above=APPROVAL_THRESHOLD)
    )
    shared_environment |= {"DESKHAND_CONFIG": str(config_path), "SOAK_BOOKINGS_URL": services.bookings_url}
    environments = [
        installation.build_environment(models=True, DESKHAND_HOME=str(home), **shared_environment)
        for home in storage.home_directories
    ]
    installation.database.close()
    async with supervise_processes(environments, log_file, start_command) as process_group:
        services.kill_trigger.process_group = process_group
        await wait_until(
            lambda: services.slack.sockets and any("IDLE" in command for command in services.imap.commands), 120
        )
        yield process_group


class _SoakRunner:
    def __init__(
        self,
        options: SoakOptions,
        services: SoakServices,
        storage: SoakStorage,
        process_group: ProcessGroup,
        log_file: TextIO,
    ) -> None:
        self.fault_results: list[FaultResult] = []
        self.peak_megabytes = 0.0
        self.steady_state_megabytes: list[list[float]] = []
        self._options = options
        self._services = services
        self._storage = storage
        self._process_group = process_group
        self._log_file = log_file
        self._observer = services.observer
        self._pending_conversations: list[SoakConversation] = []
        self._fault_ended = asyncio.Event()
        self._task_group = asyncio.TaskGroup()
        self._background_tasks: list[asyncio.Task[None]] = []

    async def run_plan(self, plan: SoakPlan) -> None:
        async with self._task_group:
            self._start_task(self._approve_requests())
            self._start_task(self._sample_memory())
            for number, fault_round in enumerate(plan.rounds, 1):
                self._log_progress(f"{number} of {len(plan.rounds)}: {fault_round.fault}")
                self.fault_results.append(await self._run_round(fault_round))
                self._log_progress(f"  {self.fault_results[-1]}")
            self._log_progress("No more faults")
            self.steady_state_megabytes = [[] for _ in self._process_group.processes]
            for start in range(0, len(plan.steady_state), _STEADY_STATE_BATCH_SIZE):
                await self._start_conversations(plan.steady_state[start : start + _STEADY_STATE_BATCH_SIZE])
                await self._wait_until_idle()
            for task in self._background_tasks:
                task.cancel()

    async def _run_round(self, fault_round: FaultRound) -> FaultResult:
        started_at = time.monotonic()
        await self._start_conversations(fault_round.before_fault)
        self._fault_ended.clear()
        injected_at, pending_conversations = await (
            self._inject_kill(fault_round) if fault_round.fault in KILL_POINTS else self._inject_outage(fault_round)
        )
        self._fault_ended.set()
        await self._process_group.wait_until_ready()
        if self._storage.postgres and injected_at and fault_round.fault in KILL_POINTS:
            # Wait for failover, so that the killed process's unfinished work is not attributed to the next fault.
            await asyncio.sleep(injected_at + _FAILOVER_SECONDS - time.monotonic())
        await self._wait_until_idle()
        delivery_warnings = self._observer.get_delivery_warnings(started_at, time.monotonic())
        start_at = injected_at or time.monotonic()
        activity_times = [warning.observed_at for warning in delivery_warnings] + [
            self._get_first_activity_time(conversation, start_at) for conversation in pending_conversations
        ]
        resume_seconds = round(max([start_at, *activity_times]) - start_at, 1)
        return FaultResult(fault_round.fault, injected_at is not None, len(delivery_warnings), resume_seconds)

    async def _inject_kill(self, fault_round: FaultRound) -> tuple[float | None, list[SoakConversation]]:
        kill_trigger, kill_events = self._services.kill_trigger, []
        kill_trigger.on_kill = lambda: kill_events.append((time.monotonic(), self._refresh_pending_conversations()))
        kill_trigger.target_kill_point = fault_round.fault
        await self._start_conversations(fault_round.triggers, delay_seconds=0)
        with suppress(TimeoutError):
            await wait_until(lambda: kill_events, self._options.idle_timeout_seconds)
        kill_trigger.target_kill_point = ""
        await self._start_conversations(fault_round.during_fault)
        return kill_events[0] if kill_events else (None, [])

    async def _inject_outage(self, fault_round: FaultRound) -> tuple[float | None, list[SoakConversation]]:
        """Run an outage for `outage_seconds`, measured from the first failure that it causes."""
        services, process_group = self._services, self._process_group
        server = {"smtp outage": services.smtp_handler, "model outage": services.models}.get(fault_round.fault)

        def count_failures() -> int:
            return server.rejected_count if server else process_group.log_line_count

        initial_failure_count = count_failures()
        async with self._create_outage(fault_round.fault):
            traffic_task = asyncio.create_task(
                self._start_conversations([*fault_round.triggers, *fault_round.during_fault])
            )
            with suppress(TimeoutError):
                await wait_until(lambda: count_failures() > initial_failure_count, self._options.idle_timeout_seconds)
            await asyncio.gather(traffic_task, asyncio.sleep(self._options.outage_seconds))
        return (
            (time.monotonic(), self._refresh_pending_conversations())
            if count_failures() > initial_failure_count
            else (None, [])
        )

    def _create_outage(self, fault: str) -> AbstractAsyncContextManager[None]:
        services, storage = self._services, self._storage
        return {
            "slack outage": services.slack.simulate_outage,
            "imap outage": services.simulate_imap_outage,
            "smtp outage": services.simulate_smtp_outage,
            "model outage": services.simulate_model_outage,
            "database restart": storage.simulate_database_outage,
            "full disk": lambda: storage.simulate_full_disk(
                [server_process.process.pid for server_process in self._process_group.processes]
            ),
        }[fault]()

    async def _start_conversations(
        self, conversations: Sequence[SoakConversation], delay_seconds: float | None = None
    ) -> None:
        for conversation in conversations:
            self._pending_conversations.append(conversation)
            self._start_task(self._send_questions(conversation))
            await asyncio.sleep(
                len(conversation.questions) / self._options.per_second if delay_seconds is None else delay_seconds
            )

    async def _send_questions(self, conversation: SoakConversation) -> None:
        """Send without waiting for replies. The last question is timed to the recovery, to provoke reordering."""
        *earlier_questions, last_question = conversation.questions
        thread_id = None
        for question in earlier_questions:
            thread_id = self._services.send_message(conversation, question.text, thread_id)
            await asyncio.sleep(_TYPING_DELAY_SECONDS)
        if earlier_questions and not self._services.slack.sockets:
            await wait_until(lambda: self._services.slack.sockets, None)
        elif earlier_questions and conversation.number % 2:
            await self._fault_ended.wait()
        self._services.send_message(conversation, last_question.text, thread_id)

    async def _wait_until_idle(self) -> None:
        started_at = time.monotonic()
        while True:
            idle_seconds = time.monotonic() - max(
                [started_at, *(message.observed_at for message in self._observer.messages[-1:])]
            )
            if idle_seconds > (
                self._options.idle_timeout_seconds if self._refresh_pending_conversations() else _IDLE_SECONDS
            ):
                break
            await asyncio.sleep(0.2)
        if self._pending_conversations:
            requesters = ", ".join(conversation.requester for conversation in self._pending_conversations)
            self._log_progress(f"  Timed out waiting for {requesters}")
        self._pending_conversations = []

    def _refresh_pending_conversations(self) -> list[SoakConversation]:
        self._pending_conversations = [
            conversation
            for conversation in self._pending_conversations
            if any(checks.find_lost_messages(conversation, self._observer))
        ]
        return list(self._pending_conversations)

    def _get_first_activity_time(self, conversation: SoakConversation, start_at: float) -> float:
        messages = [
            *self._observer.replies[conversation.requester],
            *self._observer.get_case_messages(conversation.requester),
        ]
        return min(
            (message.observed_at for message in messages if message.observed_at > start_at), default=time.monotonic()
        )

    async def _approve_requests(self) -> None:
        while True:
            self._start_task(self._services.slack.approve_booking(*await self._services.slack.approval_queue.get()))

    async def _sample_memory(self) -> None:
        while True:
            for index, server_process in enumerate(self._process_group.processes):
                if megabytes := server_process.get_rss_megabytes():
                    self.peak_megabytes = max(self.peak_megabytes, megabytes)
                    if self.steady_state_megabytes:
                        self.steady_state_megabytes[index].append(megabytes)
            await asyncio.sleep(2)

    def _start_task(self, coroutine: Coroutine[None, None, None]) -> None:
        self._background_tasks.append(self._task_group.create_task(coroutine))

    def _log_progress(self, message: str) -> None:
        for file in (sys.stderr, self._log_file):
            print(time.strftime("%X"), message, file=file, flush=True)
