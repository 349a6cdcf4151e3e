"""The built-in tools (search, remember, hand-off), and the tool that calls another assistant."""

import asyncio
from collections.abc import Awaitable, Callable

from knowledge.query import SearchHit, SearchQuery, SearchScope
from routing.assistants.config import AssistantConfig
from routing.assistants.prompts import build_input_schema
from routing.decision import RoutingOutcome
from routing.execution_log import ExecutionStep
from routing.memory.fact_validation import FACT_NAMES, can_store_fact
from routing.request import RequesterFact
from routing.tools.config import AssistantToolConfig, ToolTraits
from routing.tools.errors import IdentityRequiredError, NeedsPerson, NothingToDo
from routing.tools.parameters import ParameterConfig, build_object_schema
from routing.tools.registry import HANDOFF_TOOL_NAME, REMEMBER_TOOL_NAME, SEARCH_TOOL_NAME
from routing.tools.results import parse_remote_result
from routing.tools.tool import Tool, ToolInvocation, ToolOutput
lazy from routing.retrieval import Retriever

MAX_SEARCH_PASSAGES = 5
_NESTED_ASSISTANT_TIMEOUT_SECONDS = 300


class _BuiltInTool(Tool):
    def __init__(self, name: str, description: str, /, **parameters: ParameterConfig) -> None:
        super().__init__(
            name, description, build_object_schema(parameters), ToolTraits(public=True), is_caller_scoped=False
        )


class KnowledgeSearchTool(_BuiltInTool):
    def __init__(self, retriever: Retriever, assistant: AssistantConfig) -> None:
        super().__init__(SEARCH_TOOL_NAME, "Search the help centre with one full question.", query=ParameterConfig())
        self._retriever = retriever
        self._assistant = assistant

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        assistant, query = self._assistant, SearchQuery(str(call.arguments["query"]))
        scope = SearchScope(call.caller.audience, frozenset(assistant.collections), frozenset(assistant.categories))
        retrieval_result = await asyncio.to_thread(self._retriever.retrieve_sources, query, scope)
        summary = f"Searched the knowledge and found {len(retrieval_result.hits)} sources"
        ranking = "\n".join(f"{hit.score:.2f} {hit.id}" for hit in retrieval_result.hits)
        call.execution_log.add_step(ExecutionStep("search", summary, input=query.text, output=ranking))
        if not retrieval_result.hits:
            raise NothingToDo("The help centre has nothing on this.")
        hits = retrieval_result.hits[:MAX_SEARCH_PASSAGES]
        return ToolOutput("\n\n".join(map(format_hit, hits)), hits, is_record=False)


def format_hit(hit: SearchHit) -> str:
    return f"# {' > '.join(dict.fromkeys((hit.title, *hit.passage.headings)))}\n{hit.passage.text}"


class RememberFactTool(_BuiltInTool):
    def __init__(self, message: str) -> None:
        super().__init__(
            REMEMBER_TOOL_NAME,
            "Keep a lasting fact about the asker for later conversations.",
            name=ParameterConfig(enum=FACT_NAMES),
            value=ParameterConfig(description="A few words, copied exactly from the asker's last message."),
        )
        self.learned_facts: dict[str, RequesterFact] = {}
        self._message = message

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        fact = RequesterFact(str(call.arguments["name"]), " ".join(str(call.arguments["value"]).split()))
        if not can_store_fact(fact, self._message):
            raise NothingToDo("Not kept. Only the asker's own words are kept, and never a secret.")
        self.learned_facts[fact.name] = fact
        return ToolOutput("Kept.", is_record=False)


class HandoffTool(_BuiltInTool):
    def __init__(self) -> None:
        super().__init__(
            HANDOFF_TOOL_NAME, "Hand the conversation to a person, when you cannot help.", summary=ParameterConfig()
        )

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        raise NeedsPerson(f"The model requested a hand-off: {call.arguments['summary']}")


class SubassistantTool(Tool):
    """Runs another assistant for the same caller, read-only and under that assistant's limits."""

    def __init__(
        self,
        name: str,
        tool_config: AssistantToolConfig,
        assistant: AssistantConfig,
        invoke_assistant: Callable[[str, ToolInvocation], Awaitable[tuple[RoutingOutcome, bool]]],
    ) -> None:
        traits = ToolTraits(public=True, examples=tool_config.examples, seconds=_NESTED_ASSISTANT_TIMEOUT_SECONDS)
        super().__init__(name, tool_config.description, build_input_schema(assistant), traits, is_caller_scoped=False)
        self._assistant = tool_config.assistant
        self._invoke_assistant = invoke_assistant

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        outcome, has_read_records = await self._invoke_assistant(self._assistant, call)
        if outcome.action == "handoff":
            raise (IdentityRequiredError if outcome.needs_identity else NeedsPerson)(f"{self.name}: {outcome.reason}")
        return ToolOutput(
            parse_remote_result(outcome.text, is_write=False), outcome.cited_sources, is_record=has_read_records
        )
