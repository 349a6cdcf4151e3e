"""Loads the triage inputs of a batch of conversations in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from bot.db.models.conversations import Conversation, Speaker, TranscriptMessage
from bot.db.models.corpus import SourceRow
from bot.db.models.handoffs import Handoff
from bot.db.models.inbox import InboundFile
from bot.db.models.outbox import OutboxMessage
from bot.db.models.records import ExtractionJob
from bot.db.models.runs import Run
from bot.db.models.triage import RuleExecution, Triage
from bot.handoffs import classification

_IDS_PARAMETER = bindparam("ids", expanding=True)  # type: ignore[var-annotated]
_MESSAGES_QUERY = (
    select(  # type: ignore[call-overload]
        TranscriptMessage.conversation_id,
        TranscriptMessage.id,
        TranscriptMessage.speaker,
        TranscriptMessage.created_at,
        func.substr(TranscriptMessage.text, 1, classification.MAX_SCANNED_CHARACTERS),
        func.coalesce(OutboxMessage.state, "sent") == "sent",
    )
    .outerjoin(OutboxMessage, col(OutboxMessage.id) == TranscriptMessage.outbox_id)
    .where(col(TranscriptMessage.conversation_id).in_(_IDS_PARAMETER))
    .order_by(col(TranscriptMessage.id))
)
_ATTACHMENTS_QUERY = (
    select(TranscriptMessage.conversation_id)
    .join(InboundFile, col(InboundFile.inbound_event_id) == TranscriptMessage.inbound_event_id)
    .where(
        col(TranscriptMessage.conversation_id).in_(_IDS_PARAMETER),
        TranscriptMessage.speaker == "asker",
        col(InboundFile.is_original).is_(False),
    )
)
_RUNS_QUERY = select(Run).where(col(Run.conversation_id).in_(_IDS_PARAMETER)).order_by(col(Run.id))
_HANDOFFS_QUERY = select(Handoff).where(col(Handoff.conversation_id).in_(_IDS_PARAMETER)).order_by(col(Handoff.id))
_TRIAGES_QUERY = select(Triage).where(col(Triage.conversation_id).in_(_IDS_PARAMETER))
_EXECUTED_RULES_QUERY = select(RuleExecution.conversation_id, RuleExecution.rule).where(
    col(RuleExecution.conversation_id).in_(_IDS_PARAMETER)
)
_EXTRACTION_ERRORS_QUERY = select(ExtractionJob.conversation_id, ExtractionJob.error).where(
    col(ExtractionJob.conversation_id).in_(_IDS_PARAMETER), ExtractionJob.error != ""
)
_SOURCE_CATEGORIES_QUERY = select(SourceRow.key, SourceRow.category).where(col(SourceRow.key).in_(_IDS_PARAMETER))


@dataclass(frozen=True, slots=True)
class TriageMessage:
    id: int
    speaker: Speaker
    created_at: datetime
    text: str
    is_delivered: bool


@dataclass(slots=True)
class TriageInput:
    conversation: Conversation
    messages: list[TriageMessage] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    handoffs: list[Handoff] = field(default_factory=list)
    triage: Triage | None = None
    executed_rules: set[str] = field(default_factory=set)
    extraction_errors: list[str] = field(default_factory=list)
    has_attachment: bool = False
    source_category: str = ""

    @property
    def requester_messages(self) -> list[TriageMessage]:
        return [message for message in self.messages if message.speaker == "asker"]

    @property
    def text(self) -> str:
        return classification.build_classification_text(
            self.conversation.subject, [message.text for message in reversed(self.requester_messages)]
        )

    @property
    def active_handoff(self) -> Handoff | None:
        return next((handoff for handoff in self.handoffs if handoff.state != "returned"), None)


def load_triage_inputs(session: Session, conversations: Sequence[Conversation]) -> list[TriageInput]:
    triage_inputs = {conversation.id: TriageInput(conversation) for conversation in conversations}
    parameters = {"ids": list(triage_inputs)}
    for conversation_id, *columns in session.exec(_MESSAGES_QUERY, params=parameters):
        triage_inputs[conversation_id].messages.append(TriageMessage(*columns))
    for conversation_id in session.exec(_ATTACHMENTS_QUERY, params=parameters):
        triage_inputs[conversation_id].has_attachment = True
    for run in session.exec(_RUNS_QUERY, params=parameters):
        triage_inputs[run.conversation_id].runs.append(run)
    for handoff in session.exec(_HANDOFFS_QUERY, params=parameters):
        triage_inputs[handoff.conversation_id].handoffs.append(handoff)
    for existing_triage in session.exec(_TRIAGES_QUERY, params=parameters):
        triage_inputs[existing_triage.conversation_id].triage = existing_triage
    for conversation_id, rule in session.exec(_EXECUTED_RULES_QUERY, params=parameters):
        triage_inputs[conversation_id].executed_rules.add(rule)
    for conversation_id, error_message in session.exec(_EXTRACTION_ERRORS_QUERY, params=parameters):
        triage_inputs[conversation_id].extraction_errors.append(error_message)
    inputs_by_source: dict[int | None, list[TriageInput]] = defaultdict(list)
    for triage_input in triage_inputs.values():
        last_search_run = next((run for run in reversed(triage_input.runs) if run.candidates), None)
        inputs_by_source[classification.get_best_source_key(last_search_run)].append(triage_input)
    for key, category in session.exec(
        _SOURCE_CATEGORIES_QUERY, params={"ids": [key for key in inputs_by_source if key is not None]}
    ):
        for triage_input in inputs_by_source[key]:
            triage_input.source_category = category
    return list(triage_inputs.values())
