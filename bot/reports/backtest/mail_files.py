"""Iterates over the emails in an archive and classifies them by mail folder and label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.reports.backtest.archive import (
    READ_ERRORS,
    ArchiveMember,
    HistoryArchive,
    describe_read_error,
    describe_unsupported_format,
)
from bot.reports.backtest.mbox import is_mbox, split_mbox
from bot.reports.backtest.threads import ArchiveReadReport
from channels.email.limits import MAX_EMAIL_BYTES
from channels.email.parsing.headers import EmailHeaders

_EXCLUDED_LABEL_PATTERNS = {
    "Spam": r"spam|junk(?: e-?mail)?|bulk mail|垃圾邮件",
    "Mail in the bin": r"trash|bin|deleted(?: items| messages)?|papierkorb|corbeille|papelera|已删除(?:邮件)?",
    "Drafts": r"drafts?|entwürfe|brouillons?|borradore?s?|草稿箱?",
    "Chats kept with the mail": r"chats?",
}
_SENT_LABEL_PATTERN = (
    r"sent(?: items| mail| messages)?|gesendete?(?: elemente)?|(?:messages )?envoyés|enviados?|已发送|已发邮件"
)
_MAILDIR_FLAGS = {"D": "drafts", "T": "trash"}
_EMAIL_SUFFIXES = {".eml", ".mbox", ".mbx", ".pst", ".ost", ".msg", ".zip", ".gz", ".tgz"}


@dataclass(frozen=True, slots=True)
class ArchivedEmail:
    location: str
    raw: bytes
    headers: EmailHeaders
    labels: tuple[str, ...]
    """Gmail labels or, if there are none, the names of the enclosing mail folders."""

    @property
    def is_sent(self) -> bool:
        return self._has_label(_SENT_LABEL_PATTERN)

    @property
    def exclusion_reason(self) -> str | None:
        return next((reason for reason, pattern in _EXCLUDED_LABEL_PATTERNS.items() if self._has_label(pattern)), None)

    def _has_label(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, label.strip(' "'), re.IGNORECASE) for label in self.labels)


def iter_archived_emails(archive: HistoryArchive, read_report: ArchiveReadReport) -> Iterator[ArchivedEmail]:
    for member in archive.iter_members(read_report):
        folder_labels = () if archive.is_single_file else _get_folder_labels(member.path)
        try:
            for location, raw in _iter_member_emails(member, archive.is_single_file, read_report):
                headers = EmailHeaders.from_bytes(raw)
                labels = tuple(filter(None, headers.get_text("X-Gmail-Labels").split(",")))
                yield ArchivedEmail(location, raw, headers, labels or folder_labels)
        except READ_ERRORS as error:
            read_report.record_error(str(member.path), describe_read_error(error))


def _iter_member_emails(
    member: ArchiveMember, is_single_file: bool, read_report: ArchiveReadReport
) -> Iterator[tuple[str, bytes]]:
    path = member.path
    is_email_file = is_single_file or path.suffix.lower() in _EMAIL_SUFFIXES or path.parent.name in ("cur", "new")
    with member.open_stream() as file:
        head = file.read(1024)
    if is_email_file and (hint := describe_unsupported_format(head)):
        read_report.record_error(str(path), hint)
    elif is_mbox(head):
        with member.open_stream() as file:
            for number, raw in enumerate(split_mbox(file), 1):
                yield f"{path}, email {number:,}", raw
        if not raw.endswith(b"\n") and len(raw) <= MAX_EMAIL_BYTES:
            read_report.record_error(
                str(path), f"Email {number:,} ends in mid-line. The file may be truncated.", is_skipped=False
            )
    elif is_email_file or _is_standalone_email(path, head):
        with member.open_stream() as file:
            yield str(path), file.read(min(member.size, MAX_EMAIL_BYTES) + 1).lstrip(b"\r\n")


def _is_standalone_email(path: PurePosixPath, head: bytes) -> bool:
    """Return whether `head` starts with email headers. Maildir's tmp is skipped: it holds incomplete deliveries."""
    headers = EmailHeaders.from_bytes(head)
    return path.parent.name != "tmp" and any(name in headers for name in ("From", "Received", "Return-Path"))


def _get_folder_labels(path: PurePosixPath) -> tuple[str, ...]:
    """Derive labels from `path`. Maildir names subfolders like ".INBOX.Junk"; an mbox file is itself a folder."""
    folder_parts = path.parent.parts if path.suffix.lower() == ".eml" else path.parts
    flags = re.search(r"[:;!]2,([A-Za-z]*)$", path.name)
    flag_labels = (name for flag, name in _MAILDIR_FLAGS.items() if flags and flag in flags[1])
    return (*(label for part in folder_parts for label in part.split(".")), *flag_labels)
