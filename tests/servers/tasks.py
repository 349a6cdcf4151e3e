"""Drives a multi-turn conversation through `TaskRunner` with a scripted model."""

import textwrap
import tomllib
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from knowledge.query import ConversationTurn, SearchHit
from knowledge.sources import Passage
from routing.assistants.config import RoutingConfig
from routing.decision import WriteResult
from routing.execution_log import ExecutionLog
from routing.models.chat import ModelSpec
from routing.models.gateway import ModelGateway, TierConfig
from routing.request import Caller, Request
from routing.retrieval import RetrievalResult
from routing.tasks.runner import TaskRunner
from tests.fakes.model import use_in_memory_model
from tests.servers.models import get_schema_name
from tests.servers.verification import approve_task_reply

SHOP_DIRECTORY = Path(__file__).parents[2] / "examples" / "shop"
ADA = Caller("customer", "public", "ada@example.com")
UNVERIFIED_CALLER = Caller("customer", "public")


class NullUsageLedger:
    async def get_tokens_today(self):
        return 0

    async def record_usage(self, tier, call):
        pass


class StubRetriever:
    """A retriever that returns the passage and confidence given to `set_passage`."""

    def __init__(self):
        self.hits, self.confidence, self.scopes = (), 0.0, []

    def set_passage(self, text, confidence=0.99):
        self.hits = (SearchHit(1, "policy.md", "Policy", "", "public", False, Passage((), text), 1.0),)
        self.confidence = confidence

    def retrieve_sources(self, query, scope):
        self.scopes.append(scope)
        return RetrievalResult(self.hits, self.confidence, 0.9)


class TaskSession:
    def __init__(self, task_runner, models, retriever):
        self.task_runner, self.models, self.retriever = task_runner, models, retriever
        self.caller, self.history, self.state, self.execution_log = ADA, [], None, ExecutionLog()
        self.script_verifier(approve_task_reply)

    def script_verifier(self, *responses):
        self.models.script_schema("TaskVerification", *responses)

    def script_responses(self, *responses):
        self.models.script_model("strong", *responses)

    def build_request(self, text="", **fields):
        return Request(text, self.caller, history=tuple(self.history), task_state=self.state, **fields)

    async def send_message(self, text, *responses, **fields):
        if responses:
            self.script_responses(*responses)
        outcome = await self.task_runner.run_turn(self.build_request(text, **fields), self.execution_log)
        self.history.append(ConversationTurn("user", text))
        return self._record_outcome(outcome)

    async def execute_write(self, write):
        return await self.task_runner.execute_write(write, self.build_request(), write.call_id, self.execution_log)

    async def approve_writes(self, outcome):
        return await self.resume_task([await self.execute_write(write) for write in outcome.writes])

    async def reject_writes(self, outcome, note=""):
        return await self.resume_task([WriteResult(write.call_id, "rejected", note) for write in outcome.writes])

    async def resume_task(self, results):
        self.state = self.task_runner.apply_write_results(self.state, results)
        return self._record_outcome(await self.task_runner.resume_turn(self.build_request(), self.execution_log))

    def update_caller(self, **fields):
        self.caller = replace(self.caller, **fields)

    @property
    def task_requests(self):
        """The requests of the task loop, without those of the verifier."""
        return [request for request in self.models.requests if not get_schema_name(request)]

    @property
    def prompt(self):
        return "\n".join(message.get("content") or "" for message in self.task_requests[-1]["messages"])

    @property
    def results(self):
        return [message["content"] for message in self.task_requests[-1]["messages"] if message["role"] == "tool"]

    @property
    def offered_tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.task_requests[-1]["tools"]}

    @property
    def tool_log(self):
        return [step.summary.split(" (")[0] for step in self.execution_log.steps if step.kind == "tool"]

    def _record_outcome(self, outcome):
        self.state = outcome.task_state
        if outcome.text:
            self.history.append(ConversationTurn("assistant", outcome.text))
        return outcome


@asynccontextmanager
async def open_task_session(config, directory, tools_source=None, is_qualified=None):
    """Yield a TaskSession. `tools_source` is written to tools.py in `directory`, and added to `config`."""
    config = textwrap.dedent(config)
    if tools_source:
        (directory / "tools.py").write_text(f"from routing.tools.define import *\n{textwrap.dedent(tools_source)}")
        config += '\n[tools.test]\npython = "tools.py"'
    with use_in_memory_model() as models:
        gateway = ModelGateway(
            {"strong": TierConfig((ModelSpec("strong", models.url),))}, NullUsageLedger(), is_qualified=is_qualified
        )
        retriever = StubRetriever()
        async with TaskRunner(
            RoutingConfig.model_validate(tomllib.loads(config)), directory, gateway, retriever
        ) as task_runner:
            yield TaskSession(task_runner, models, retriever)


def open_shop_session(extra_config=""):
    return open_task_session(
        (SHOP_DIRECTORY / "deskhand.toml").read_text() + textwrap.dedent(extra_config), SHOP_DIRECTORY
    )
