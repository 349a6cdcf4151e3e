"""Channel-independent types for the contents of an archive."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import dropwhile, takewhile

from bot.learning.history import compute_fingerprint
from channels.messages import ChannelName, Person
from routing.request import ParsedAttachment

MAX_REPORTED_ERRORS = 50


@dataclass(frozen=True, slots=True)
class ArchivedMessage:
    """A message written by a person."""

    id: str
    sender: Person
    sent_at: datetime
    text: str
    subject: str = ""
    """Set for email only."""
    channel_name: str = ""
    """Set for Slack only."""
    is_from_team: bool = False
    is_reply: bool = False
    role: str = "customer"
    attachments: tuple[ParsedAttachment, ...] = ()

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.sender.id, self.text)


@dataclass(frozen=True, slots=True)
class ArchivedThread:
    channel: ChannelName
    messages: tuple[ArchivedMessage, ...]
    """The first message is the question."""

    @property
    def first_message(self) -> ArchivedMessage:
        return self.messages[0]

    def is_agent_reply(self, message: ArchivedMessage) -> bool:
        return message.is_from_team and message.sender.id != self.first_message.sender.id

    @property
    def first_agent_replies(self) -> list[ArchivedMessage]:
        """The first run of consecutive agent replies."""
        return list(
            takewhile(self.is_agent_reply, dropwhile(lambda message: not self.is_agent_reply(message), self.messages))
        )


@dataclass(slots=True)
class ArchiveReadReport:
    """Counts of read and skipped items, and the read errors."""

    message_count: int = 0
    skip_counts: Counter[str] = field(default_factory=Counter)
    """Keyed by reason. Each unit is a message, a file or a thread."""
    errors: list[str] = field(default_factory=list)
    error_count: int = 0
    notes: list[str] = field(default_factory=list)

    def record_error(self, location: str, error_message: str, *, is_skipped: bool = True) -> None:
        self.error_count += 1
        if is_skipped:
            self.skip_counts["Messages or files that could not be read"] += 1
        if len(self.errors) < MAX_REPORTED_ERRORS:
            self.errors.append(f"{location}: {error_message}".encode(errors="replace").decode())
