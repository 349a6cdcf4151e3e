"""The `search_conversations` and `read_conversation` tools, limited to what the caller may access."""

import asyncio
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, exists, func, or_, select

from bot.db.columns import get_current_time
from bot.db.database import Database
from bot.db.models.conversations import Conversation, TranscriptMessage
from bot.db.models.inbox import InboundEvent, InboundFile
from bot.db.models.records import Record
from bot.records.access import CHANNEL_COLUMN
from bot.records.drafts import to_single_line
from bot.records.filing_tool import CONVERSATION_NOT_FOUND, MAX_CONVERSATION_ID, AccessFilterFactory
from bot.records.sources import load_conversation_source
from bot.records.validation import parse_iso_date
from channels.messages import get_channel_capabilities
from knowledge.stemming import stem_word
from routing.masking import mask_secrets
from routing.memory.text import truncate_text
from routing.tools.config import ToolTraits
from routing.tools.errors import InvalidToolCallError, NothingToDo, Refused
from routing.tools.parameters import JsonObject, ParameterConfig, build_object_schema
from routing.tools.tool import Tool, ToolInvocation, ToolOutput

# Both are sized to fit the default limit of 4,000 characters per tool result.
PAGE_SIZE = 10
PART_CHARACTERS = 3200
_MAX_QUERY_WORDS = 8
_PERIODS = ("today", "yesterday", "this_week", "last_week", "past_7_days", "this_month", "last_month", "past_30_days")
_DATE_PATTERN = re.compile(r"[2-8]\d{3}-\d\d-\d\d")


class SearchConversationsTool(Tool):
    def __init__(self, database: Database, access_filter: AccessFilterFactory, time_zone: tzinfo) -> None:
        self._database, self._access_filter, self._time_zone = database, access_filter, time_zone
        parameters = {
            "words": ParameterConfig(required=False, description="A message must have them all, so give one or two."),
            "period": ParameterConfig(required=False, enum=_PERIODS),
            "since": ParameterConfig(
                required=False, pattern=_DATE_PATTERN, description="The first day, as YYYY-MM-DD."
            ),
            "until": ParameterConfig(required=False, pattern=_DATE_PATTERN, description="The last day."),
            "channel": ParameterConfig(required=False, enum=tuple(get_channel_capabilities())),
            "sender": ParameterConfig(required=False, description="An address, or a part of one."),
            "page": ParameterConfig(type="integer", minimum=1, maximum=1000, default=1),
        }
        description = "Find earlier mails and other conversations that the asker may read, newest first."
        super().__init__(
            "search_conversations", description, build_object_schema(parameters), ToolTraits(), is_caller_scoped=True
        )

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        first_day, last_day = self._parse_date_range(call.arguments)
        conditions = [self._access_filter(call), *_build_filters(call.arguments)]
        if first_day:
            conditions.append(col(TranscriptMessage.created_at) >= datetime.combine(first_day, time(), self._time_zone))
        if last_day:
            conditions.append(
                col(TranscriptMessage.created_at)
                < datetime.combine(last_day + timedelta(days=1), time(), self._time_zone)
            )
        search_page = await self._database.run_read(
            self._query_page, conditions, int(float(str(call.arguments["page"])))
        )
        range_description = f"{first_day or 'the start'} to {last_day or 'now'}"
        if not search_page["conversations"]:
            raise NothingToDo(f"Nothing that the asker may read matches, from {range_description}.")
        return ToolOutput({"days": range_description, **search_page}, is_record=False, is_untrusted=True)

    def _parse_date_range(self, arguments: JsonObject) -> tuple[date | None, date | None]:
        period_range = (
            get_period_range(str(arguments["period"]), get_current_time().astimezone(self._time_zone).date())
            if "period" in arguments
            else ()
        )
        first_day, last_day = period_range or (None, None)
        return (
            _parse_date_argument(arguments, "since") or first_day,
            _parse_date_argument(arguments, "until") or last_day,
        )

    def _query_page(self, session: Session, conditions: list[ColumnElement[bool]], page: int) -> JsonObject:
        latest_message_id = func.max(TranscriptMessage.id)
        matching_query = (
            select(latest_message_id)
            .join(Conversation, col(Conversation.id) == TranscriptMessage.conversation_id)
            .where(*conditions)
        )
        ordered_query = matching_query.group_by(col(TranscriptMessage.conversation_id)).order_by(
            latest_message_id.desc()
        )
        message_ids = session.exec(ordered_query.offset((page - 1) * PAGE_SIZE).limit(PAGE_SIZE + 1)).all()
        pagination: JsonObject = {"next_page": page + 1} if len(message_ids) > PAGE_SIZE else {}
        return pagination | {
            "conversations": [
                self._build_search_item(session, session.get_one(TranscriptMessage, message_id))
                for message_id in message_ids[:PAGE_SIZE]
            ]
        }

    def _build_search_item(self, session: Session, message: TranscriptMessage) -> JsonObject:
        inbound_event = session.get(InboundEvent, message.inbound_event_id) if message.inbound_event_id else None
        attachment_count_query = select(func.count()).where(
            InboundFile.inbound_event_id == message.inbound_event_id, col(InboundFile.is_original).is_(False)
        )
        item: JsonObject = {
            "conversation": message.conversation_id,
            "date": f"{message.created_at.astimezone(self._time_zone):%Y-%m-%d}",
            "from": _format_preview(inbound_event.sender_id if inbound_event else message.author, 60),
            "subject": _format_preview(inbound_event.message.subject if inbound_event else "", 70),
            "start": _format_preview(message.text, 100),
            "attachments": session.exec(attachment_count_query).one(),
            "records": session.exec(
                select(func.count()).where(Record.conversation_id == message.conversation_id)
            ).one(),
        }
        return {name: value for name, value in item.items() if value}


class ReadConversationTool(Tool):
    def __init__(self, database: Database, access_filter: AccessFilterFactory) -> None:
        self._database, self._access_filter = database, access_filter
        parameters = {
            "conversation": ParameterConfig(type="integer", minimum=1, maximum=MAX_CONVERSATION_ID),
            "part": ParameterConfig(type="integer", minimum=1, default=1),
        }
        description = "Read what people wrote and attached in a conversation that search_conversations found."
        super().__init__(
            "read_conversation",
            description,
            build_object_schema(parameters),
            ToolTraits(seconds=120),
            is_caller_scoped=True,
        )

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        conversation_id, part = (int(float(str(call.arguments[name]))) for name in ("conversation", "part"))
        source = await asyncio.to_thread(
            load_conversation_source, self._database, conversation_id, self._access_filter(call)
        )
        if not source.segments:
            raise Refused(CONVERSATION_NOT_FOUND.format(conversation_id))
        text = "\n".join([source.text, *source.read_errors])
        if not (part_text := text[(part - 1) * PART_CHARACTERS : part * PART_CHARACTERS]):
            raise NothingToDo("It has no such part.")
        pagination: JsonObject = {"next_part": part + 1} if len(text) > part * PART_CHARACTERS else {}
        return ToolOutput(
            {"conversation": conversation_id, **pagination, "text": part_text}, is_record=False, is_untrusted=True
        )


def get_period_range(period: str, today: date) -> tuple[date, date]:
    """Return the first and last day of the named `period`. Weeks start on Monday."""
    one_day = timedelta(days=1)
    monday, month_start = today - today.weekday() * one_day, today.replace(day=1)
    return {
        "today": (today, today),
        "yesterday": (today - one_day, today - one_day),
        "this_week": (monday, today),
        "last_week": (monday - 7 * one_day, monday - one_day),
        "past_7_days": (today - 6 * one_day, today),
        "this_month": (month_start, today),
        "last_month": ((month_start - one_day).replace(day=1), month_start - one_day),
        "past_30_days": (today - 29 * one_day, today),
    }[period]


def _parse_date_argument(arguments: JsonObject, name: str) -> date | None:
    day = parse_iso_date(str(arguments.get(name)))
    if name in arguments and day is None:
        raise InvalidToolCallError(f"{name}: there is no such day.")
    return day


def _build_filters(arguments: JsonObject) -> Iterator[ColumnElement[bool]]:
    words = to_single_line(str(arguments.get("words", ""))).lower().split()
    if len(words) > _MAX_QUERY_WORDS:
        raise InvalidToolCallError(f"words: give at most {_MAX_QUERY_WORDS}.")
    for word in words:
        # Only plurals are stemmed: as a substring, the stem of any other word would match too much.
        stem = stem_word(word) if word.endswith("s") else word
        matches_file_name = exists().where(
            col(InboundFile.inbound_event_id) == TranscriptMessage.inbound_event_id,
            col(InboundFile.is_original).is_(False),
            _build_contains_filter(InboundFile.name, stem),
        )
        yield or_(
            _build_contains_filter(TranscriptMessage.text, stem),
            _build_contains_filter(Conversation.subject, stem),
            matches_file_name,
        )
    if sender := to_single_line(str(arguments.get("sender", ""))):
        yield exists().where(
            col(InboundEvent.id) == TranscriptMessage.inbound_event_id,
            _build_contains_filter(InboundEvent.sender_id, sender.lower()),
        )
    if "channel" in arguments:
        yield CHANNEL_COLUMN.in_([arguments["channel"]])


def _build_contains_filter(column: str, word: str) -> ColumnElement[bool]:
    """Build a case-insensitive substring filter. SQLite folds only ASCII, so other words use several spellings."""
    spellings = {word} if word.isascii() else {word, word.capitalize(), word.upper()}
    return or_(*(col(column).icontains(spelling, autoescape=True) for spelling in spellings))


def _format_preview(text: str, max_characters: int) -> str:
    return truncate_text(to_single_line(mask_secrets(text[:1000])), max_characters)
