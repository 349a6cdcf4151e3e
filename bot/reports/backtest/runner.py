"""Runs a backtest: reads the archive, replays its threads and collects the results."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bot.container import Container
from bot.dry_run import create_caller
from bot.errors import UserError
from bot.learning import gaps, history
from bot.reports.backtest.archive import SUPPORTED_FORMATS, open_archive
from bot.reports.backtest.costs import CostComparison, compare_costs
from bot.reports.backtest.mail import EmailArchiveReader
from bot.reports.backtest.mail_files import iter_archived_emails
from bot.reports.backtest.replay import InMemoryUsageLedger, replay_threads
from bot.reports.backtest.samples import BacktestSamples
from bot.reports.backtest.slack import SlackExportReader, is_slack_export
from bot.reports.backtest.spool import MessageSpool
from bot.reports.backtest.statistics import BacktestStatistics
from bot.reports.backtest.team import infer_team_addresses
from bot.reports.backtest.threads import ArchivedThread, ArchiveReadReport
from channels.messages import ChannelName
from knowledge.encoders.embedder import get_embedder
from knowledge.encoders.language import EncoderLanguage
from knowledge.encoders.model import FloatArray

BacktestProgressCallback = Callable[[str, int, int], None]
"""Called with the stage name, the completed count and the total count, which is 0 if unknown."""


@dataclass(frozen=True, slots=True)
class BacktestOptions:
    path: Path
    team: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    role: str | None = None
    limit: int | None = None
    is_learning_enabled: bool = True
    strong_price: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class BacktestResult:
    options: BacktestOptions
    read_report: ArchiveReadReport
    statistics: BacktestStatistics
    samples: BacktestSamples
    gaps: Sequence[gaps.KnowledgeGap]
    costs: CostComparison
    models: tuple[str, ...]
    """Names of the models that the replay was allowed to call."""
    warnings: tuple[str, ...]
    faq_candidate_count: int
    review_question_count: int


class Backtest:
    """Reading and replaying are separate steps, so that the thread count is known before any model is called."""

    def __init__(self, container: Container, options: BacktestOptions) -> None:
        if options.role:
            create_caller(container.config, options.role)
        self.read_report = ArchiveReadReport()
        self.thread_count = 0
        self._container = container
        self._options = options
        self._spool = MessageSpool()
        self._iter_all_threads: Callable[[ArchiveReadReport], Iterator[ArchivedThread]] = lambda _: iter(())
        self._channel: ChannelName = "email"

    @property
    def models(self) -> tuple[str, ...]:
        config = self._container.config
        gateway = self._container.gateway
        assistant_gateway = gateway.for_assistant(config.assistants[config.get_assistant_name(self._channel)])
        # An assistant that is called as a tool may have models of its own.
        gateways = (
            [assistant_gateway, *map(gateway.for_assistant, config.assistants.values())]
            if assistant_gateway.has_tier("strong")
            else [assistant_gateway]
        )
        return tuple(
            dict.fromkeys(
                tier_plan.models[0].name
                for assistant_models in gateways
                for tier_plan in assistant_models.tiers.values()
                if tier_plan.models
            )
        )

    def read_archive(self, on_progress: BacktestProgressCallback) -> None:
        options, read_report = self._options, self.read_report
        with open_archive(options.path, read_report) as archive:
            reader: EmailArchiveReader | SlackExportReader
            if is_slack_export(archive):
                self._channel, reader = "slack", SlackExportReader(options.channels, self._spool, read_report)
            else:
                support_address = (self._container.settings.email_address or "").lower()
                team = infer_team_addresses(
                    iter_archived_emails(archive, ArchiveReadReport()), options.team, support_address
                )
                reader = EmailArchiveReader(team, self._container.config.email, self._spool, read_report)
                if str(team):
                    inference_note = ", inferred from the archive" if team.is_inferred else ""
                    read_report.notes.append(f"The team is {team}{inference_note}. Use --team to change that.")
            if options.channels if self._channel == "email" else options.team:
                raise UserError("--team applies only to an email archive, and --channel only to a Slack export.")
            reader.read_archive(archive, lambda: on_progress("Reading", read_report.message_count, 0))
        if self._spool.is_empty() and read_report.skip_counts.total() <= read_report.error_count:
            details = read_report.errors[:3] or read_report.notes
            raise UserError(
                " ".join([f"No message could be read from {options.path}.", *details, f"Expected {SUPPORTED_FORMATS}."])
            )
        available_count = sum(1 for _ in reader.iter_threads(read_report))
        self.thread_count = min(available_count, options.limit or available_count)
        if available_count > self.thread_count:
            read_report.skip_counts["Older threads, past --limit"] = available_count - self.thread_count
        self._iter_all_threads = reader.iter_threads

    def iter_threads(self) -> Iterator[ArchivedThread]:
        return islice(self._iter_all_threads(ArchiveReadReport()), self.thread_count)

    def replay_archive(self, on_progress: BacktestProgressCallback, *, uses_models: bool) -> BacktestResult:
        container, options, models = self._container, self._options, self.models
        container.index.build_index(
            lambda encoded_count, total: on_progress("Encoding the knowledge", encoded_count, total)
        )
        statistics = BacktestStatistics(
            {listing.key: listing.category for listing in container.corpus.list_source_metadata() if listing.category}
        )
        samples, ledger = BacktestSamples(is_learning_enabled=options.is_learning_enabled), InMemoryUsageLedger()

        async def replay_all() -> None:
            async for replay_result in replay_threads(
                container, self.iter_threads(), options.role, ledger if uses_models else None
            ):
                statistics.add_result(replay_result)
                await asyncio.to_thread(samples.add_result, replay_result)
                on_progress("Replaying", statistics.thread_count, self.thread_count)

        asyncio.run(replay_all())
        on_progress("Grouping questions", 0, 0)
        return BacktestResult(
            options,
            self.read_report,
            statistics,
            samples,
            gaps.rank_gaps(samples.unanswered_questions, _embed_texts),
            compare_costs(
                ledger, statistics.baseline_prompt_tokens, statistics.baseline_completion_tokens, options.strong_price
            ),
            models if uses_models else (),
            tuple(self._iter_warnings(statistics)),
            faq_candidate_count=history.create_proposals(container.database, samples.exchanges, _embed_texts)
            if options.is_learning_enabled
            else 0,
            review_question_count=history.queue_for_review(container.database, samples.get_review_questions())
            if options.is_learning_enabled
            else 0,
        )

    def close(self) -> None:
        self._spool.close()

    def _iter_warnings(self, statistics: BacktestStatistics) -> Iterator[str]:
        corpus, roles = self._container.corpus, self._container.config.roles
        if not statistics.thread_count:
            yield "No thread opens with a question to the team, so nothing was replayed."
            return
        if not corpus.count_sources("team"):
            yield "There is no knowledge yet. Publish FAQ proposals, or add documents with `deskhand ingest`."
        elif any(not corpus.count_sources(roles[role].audience) for role in statistics.role_counts):
            yield "No knowledge is visible to customers. Ingest customer-facing documents with --public."
        if not statistics.agent_replied_count:
            yield "The archive contains no reply from the team, so there is nothing to compare with or to learn from."
        if statistics.failure_count:
            yield f"Threads handed off because of a failure: {statistics.failure_count:,}. {statistics.last_failure}"


def _embed_texts(language: EncoderLanguage, texts: Sequence[str]) -> FloatArray:
    """Embed `texts` without the search index, which would persist the vectors in the database."""
    return get_embedder(language).embed_texts(texts)
