"""Reads an email archive into the spool, with the same parsing and filtering as the live inbox."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bot.config.loader import EmailConfig
from bot.conversations.attachment_text import parse_attachments
from bot.db.columns import get_current_time
from bot.pipeline.inbound.filters import is_listed
from bot.reports.backtest.archive import HistoryArchive
from bot.reports.backtest.mail_files import ArchivedEmail, iter_archived_emails
from bot.reports.backtest.spool import MessageSpool
from bot.reports.backtest.team import TeamAddresses
from bot.reports.backtest.threads import ArchivedMessage, ArchivedThread, ArchiveReadReport
from channels.email import limits
from channels.email.parsing.headers import extract_header_block, parse_date
from channels.email.parsing.parser import FetchedEmail, parse_email
from channels.email.parsing.patterns import REPLY_PREFIX_PATTERN
from channels.messages import Message
from routing.intent.signals import depends_on_attachment

_AUTOMATED_SKIP_REASONS = {
    "auto_reply": "Automatic replies",
    "bounce": "Bounces",
    "notice": "Newsletters and notifications",
}
_BOUNDARY_PATTERN = re.compile(r'(?i)^multipart/.*?boundary="?([^";]+)')


@dataclass(frozen=True, slots=True)
class EmailArchiveReader:
    team: TeamAddresses
    config: EmailConfig
    spool: MessageSpool
    read_report: ArchiveReadReport

    def read_archive(self, archive: HistoryArchive, on_progress: Callable[[], None]) -> None:
        for email in iter_archived_emails(archive, self.read_report):
            self.read_report.message_count += 1
            if reason := email.exclusion_reason or self._ingest_email(email):
                self.read_report.skip_counts[reason] += 1
            on_progress()

    def iter_threads(self, read_report: ArchiveReadReport) -> Iterator[ArchivedThread]:
        for messages in self.spool.iter_threads():
            first_message = messages[0]
            if not first_message.is_from_team:
                yield ArchivedThread("email", messages)
            elif first_message.is_reply:
                read_report.skip_counts["Threads whose question is not in the archive"] += 1
            else:
                read_report.skip_counts["Threads that the team began"] += 1

    def _ingest_email(self, email: ArchivedEmail) -> str | None:
        """Spool `email` or record its read error. Return the skip reason if a valid email is skipped."""
        if error_message := _get_validation_error(email):
            self.read_report.record_error(_describe_email(email), error_message)
            return None
        has_date_header = "Date" in email.headers
        received_at = None if has_date_header else parse_date(email.headers.get_raw("Received").rpartition(";")[2])
        message = parse_email(FetchedEmail(email.raw, received_at or get_current_time()), self.team.mailbox)
        if reason := self._get_filter_reason(message):
            return reason
        recipients = [person.id for name in ("To", "Cc", "Bcc") for person in email.headers.get_people(name)]
        external_recipient = next((address for address in recipients if address not in self.team), None)
        author = next(iter(email.headers.get_people("From")), message.sender)
        # A contact form sends from a team address to a team address, on behalf of a visitor.
        if external_recipient and (email.is_sent or author.id in self.team):
            return self._spool_message(
                email, message.model_copy(update={"sender": author}), external_recipient, is_from_team=True
            )
        if message.sender.id in self.team:
            return "Mail between colleagues"
        if message.error:
            self.read_report.record_error(_describe_email(email), message.error)
            return None
        return self._spool_message(email, message, message.sender.id, is_from_team=False)

    def _get_filter_reason(self, message: Message) -> str | None:
        if is_listed(message.sender.id, self.config.block):
            return "Mail from blocked senders"
        if message.is_spam and not is_listed(message.sender.id, self.config.allow):
            return "Spam"
        return _AUTOMATED_SKIP_REASONS.get(message.kind)

    def _spool_message(
        self, email: ArchivedEmail, message: Message, customer_address: str, *, is_from_team: bool
    ) -> str | None:
        needs_attachments = message.attachments and not is_from_team and depends_on_attachment(message.text)
        archived_message = ArchivedMessage(
            message.id,
            message.sender,
            message.sent_at,
            message.text,
            subject=message.subject,
            is_from_team=is_from_team,
            is_reply=bool(message.references or REPLY_PREFIX_PATTERN.match(message.subject)),
            attachments=parse_attachments(message.attachments) if needs_attachments else (),
        )
        # Many customers may reply to one newsletter, so thread keys are scoped to the customer.
        message_ids = [message.id, *message.references, *filter(None, [email.headers.get_raw("X-GM-THRID")])]
        thread_keys = [f"{customer_address} {message_id}" for message_id in message_ids]
        subject_key = f"{customer_address} {REPLY_PREFIX_PATTERN.sub('', message.subject).casefold().strip()}"
        is_new = self.spool.add_message(
            archived_message, thread_keys, parent_id=next(reversed(message.references), ""), subject_key=subject_key
        )
        return None if is_new else "Duplicates"


def _get_validation_error(email: ArchivedEmail) -> str | None:
    if len(email.raw) > limits.MAX_EMAIL_BYTES:
        return f"The email is larger than {limits.MAX_EMAIL_BYTES // limits.MEGABYTE} MB."
    if not email.raw.strip():
        return "The email is empty."
    if "From" not in email.headers and "Sender" not in email.headers:
        return "The content is not an email: it has no From header."
    boundary = _BOUNDARY_PATTERN.match(email.headers.get_raw("Content-Type"))
    is_unclosed = boundary and f"--{boundary[1].strip()}--".encode() not in email.raw
    # Some mailers omit the closing boundary, but only a truncated email also lacks the final newline.
    if not email.raw.endswith(b"\n") and (is_unclosed or extract_header_block(email.raw) == email.raw):
        return "The email is truncated."
    return None


def _describe_email(email: ArchivedEmail) -> str:
    subject = email.headers.get_text("Subject")[:60]
    return f"{email.location} (“{subject}”)" if subject else email.location
