"""Routes each thread's first message, excluding the knowledge that was learned from that thread."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from bot.container import Container
from bot.corpus.calibrations import CalibrationStore
from bot.dry_run import create_caller, render_reply, run_in_order
from bot.learning.history import load_published_source_keys
from bot.reports.backtest.threads import ArchivedThread
from knowledge.query import SearchQuery, SearchScope
from knowledge.sources import SourceMetadata
from routing.decision import Decision
from routing.execution_log import ExecutionStep
from routing.masking import mask_secrets
from routing.models.chat import ModelTier
from routing.models.gateway import ModelGateway
from routing.request import Request
from routing.retrieval import RetrievalResult, Retriever


@dataclass(frozen=True, slots=True)
class ReplayResult:
    thread: ArchivedThread
    request: Request
    decision: Decision
    reply: str
    has_excluded_sources: bool

    @property
    def is_answered(self) -> bool:
        return self.decision.outcome.action == "answer"

    @property
    def failure(self) -> str | None:
        errors = [step.summary for step in self.decision.steps if step.kind == "error"]
        return errors[-1] if errors and self.decision.outcome.action == "handoff" else None


@dataclass(slots=True)
class InMemoryUsageLedger:
    """A separate usage ledger, so that a backtest cannot consume the live bot's daily token budget."""

    usage_by_tier: dict[ModelTier, ExecutionStep] = field(default_factory=dict)

    async def get_tokens_today(self) -> int:
        return sum(total.token_count for total in self.usage_by_tier.values())

    async def record_usage(self, tier: ModelTier, call: ExecutionStep) -> None:
        total = self.usage_by_tier.get(tier, ExecutionStep("model", ""))
        self.usage_by_tier[tier] = replace(
            total,
            prompt_tokens=total.prompt_tokens + call.prompt_tokens,
            completion_tokens=total.completion_tokens + call.completion_tokens,
            cost_usd=None if total.cost_usd is None or call.cost_usd is None else total.cost_usd + call.cost_usd,
        )


class _DisabledModelGateway(ModelGateway):
    def with_models(self, names: Mapping[ModelTier, str | None], temperature: float | None) -> ModelGateway:
        """Ignore per-assistant model overrides, so that no model is enabled."""
        return self


@dataclass(frozen=True, slots=True)
class _ExcludingScope(SearchScope):
    excluded_keys: frozenset[int] = frozenset()

    def includes_source(self, metadata: SourceMetadata) -> bool:
        return metadata.key not in self.excluded_keys and SearchScope.includes_source(self, metadata)


_EXCLUDED_SOURCE_KEYS: ContextVar[frozenset[int]] = ContextVar("excluded_source_keys", default=frozenset())


class _HoldoutRetriever(Retriever):
    """Excludes the current thread's own sources from every search, including searches made by tasks."""

    def __init__(self, container: Container) -> None:
        calibration, max_error_rate = CalibrationStore(container.database)(), container.retriever.max_error_rate
        super().__init__(container.index, lambda: calibration, max_error_rate)
        self._uncalibrated_retriever = Retriever(container.index, lambda: None, max_error_rate)
        self._labelled_texts = {example.text for example in calibration.examples} if calibration else set()

    def retrieve_sources(self, query: SearchQuery, scope: SearchScope) -> RetrievalResult:
        scope = _ExcludingScope(scope.audience, scope.collections, scope.categories, _EXCLUDED_SOURCE_KEYS.get())
        # A calibration that was trained on this question would leak its label.
        is_labelled = not self._labelled_texts.isdisjoint((query.text, mask_secrets(query.text)))
        return (
            self._uncalibrated_retriever.retrieve_sources(query, scope)
            if is_labelled
            else super().retrieve_sources(query, scope)
        )


async def replay_threads(
    container: Container, threads: Iterable[ArchivedThread], role: str | None, ledger: InMemoryUsageLedger | None
) -> AsyncIterator[ReplayResult]:
    """Yield the result for each of `threads`, in order. If `ledger` is None, no model is called.

    This replaces the retriever and gateway of `container`, so its router must not have been created yet.
    """
    container.retriever = _HoldoutRetriever(container)
    container.gateway = (
        replace(container.gateway, ledger=ledger, caches_all=True)
        if ledger
        else _DisabledModelGateway({}, InMemoryUsageLedger())
    )
    source_keys_by_fingerprint = load_published_source_keys(container.database)

    async def replay_thread(thread: ArchivedThread) -> ReplayResult:
        first_message, config = thread.first_message, container.config
        request = Request(
            first_message.text,
            create_caller(config, role or first_message.role),
            first_message.subject,
            attachments=first_message.attachments,
            assistant=config.get_assistant_name(thread.channel),
        )
        excluded_keys = frozenset(
            key for message in thread.messages for key in source_keys_by_fingerprint.get(message.fingerprint, ())
        )
        _EXCLUDED_SOURCE_KEYS.set(excluded_keys)
        decision = await container.router.route_request(request)
        return ReplayResult(
            thread, request, decision, render_reply(decision, container.phrasebook), bool(excluded_keys)
        )

    async with container:
        await container.router.preload_models()
        async for replay_result in run_in_order(map(replay_thread, threads)):
            yield replay_result
