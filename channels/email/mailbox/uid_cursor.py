"""The persistent read position in an IMAP folder, and its recovery after UIDVALIDITY or the settings change."""

import asyncio
import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Self

from pydantic import AwareDatetime

from channels.email import limits
from channels.email.account import MailAccount
from channels.email.mailbox.folders import is_sent_folder_name
from channels.email.mailbox.imap import UID_BATCH_SIZE, ImapConnection
from channels.email.mailbox.wire import ImapFolderStatus, ImapMessageSummary
from channels.email.parsing.headers import EmailHeaders, parse_date
from channels.messages import FrozenModel
from channels.protocol import CursorUpdate, EventSink, build_initial_cursor_name

log = logging.getLogger(__name__)

_CURSOR_NAME_PREFIX = "email:"
_MAX_CLOCK_SKEW = timedelta(hours=12)
_REREAD_WINDOW = timedelta(days=2)
_BASELINE_EMAIL_COUNT = 200


class FolderIdentity(FrozenModel):
    """The settings that select a folder. Different settings may select the same one."""

    address: str
    folder: str
    is_sent: bool
    server: str = ""
    """Empty, like `user`, for a cursor that was stored without its identity."""
    user: str = ""

    @classmethod
    def from_account(cls, account: MailAccount, folder: str, *, is_sent: bool) -> Self:
        user = (account.imap_user or account.address).lower()
        return cls(address=account.address, folder=folder, is_sent=is_sent, server=str(account.imap), user=user)

    @property
    def cursor_name(self) -> str:
        return f"{_CURSOR_NAME_PREFIX}{self.address}:{self.folder}"

    def has_same_folder_name(self, other: FolderIdentity) -> bool:
        return self.folder.casefold() == other.folder.casefold()

    def has_same_user(self, other: FolderIdentity) -> bool:
        return self.user == other.user if self.user and other.user else self.address == other.address

    def is_same_folder(self, other: FolderIdentity) -> bool:
        # INBOX is the only name that is case-insensitive on every server (RFC 3501, section 5.1).
        is_same_name = self.folder == other.folder or self.folder.upper() == other.folder.upper() == "INBOX"
        is_same_server = self.server == other.server or not (self.server and other.server)
        return is_same_name and is_same_server and self.has_same_user(other)


class _FolderBaseline(FrozenModel):
    """The state of the folder on first start. Emails that existed then are never delivered.

    The field names are keys of the stored cursor.
    """

    at: AwareDatetime
    old_mails: frozenset[str]
    """Fingerprints of existing emails that are too recent to be distinguished from new ones by date."""


class _UidPosition(FrozenModel):
    validity: int
    last_uid: int
    caught_up_at: AwareDatetime
    renumbered_up_to: int = 0
    """Emails up to this UID existed when UIDVALIDITY changed, so they may already have been read."""
    not_before: AwareDatetime | None = None
    """Renumbered emails that arrived earlier are old. It is set if the baseline does not list this folder's emails."""
    identity: FolderIdentity | None = None


@dataclass(frozen=True, slots=True)
class _StoredCursor:
    identity: FolderIdentity
    baseline: _FolderBaseline
    position: _UidPosition


class UidCursor:
    def __init__(self, name: str, baseline: _FolderBaseline, position: _UidPosition) -> None:
        self._name = name
        self._baseline = baseline
        self._position = position

    @classmethod
    async def load_or_create(
        cls, identity: FolderIdentity, inbox: EventSink, imap: ImapConnection, folder_status: ImapFolderStatus
    ) -> UidCursor:
        """Continue from the stored cursor that is closest to `identity`. Without any, this is the first start."""
        highest_uid = (
            folder_status.next_uid - 1 if folder_status.next_uid else max(await imap.search_uids_after(0), default=0)
        )
        stored_positions = await inbox.list_cursor_positions(_CURSOR_NAME_PREFIX)
        previous = _select_stored_cursor(stored_positions, identity)
        if previous:
            baseline, position = previous.baseline, _carry_over_position(previous, identity, folder_status, highest_uid)
        elif initial_time := await inbox.get_cursor_position(build_initial_cursor_name("email")):
            baseline = _FolderBaseline(at=datetime.fromisoformat(initial_time), old_mails=frozenset())
            position = _UidPosition(
                validity=folder_status.uid_validity,
                last_uid=0,
                caught_up_at=baseline.at,
                renumbered_up_to=highest_uid,
                not_before=baseline.at.replace(microsecond=0),
            )
        else:
            baseline = await _capture_baseline(imap, highest_uid)
            position = _UidPosition(validity=folder_status.uid_validity, last_uid=highest_uid, caught_up_at=baseline.at)
        name, position = identity.cursor_name, position.model_copy(update={"identity": identity})
        cursor = cls(name, baseline, position)
        if previous is None or previous.position.identity != identity:
            await inbox.receive_events([], CursorUpdate(name=f"{name}:start", position=baseline.model_dump_json()))
            await inbox.receive_events([], CursorUpdate(name=name, position=position.model_dump_json()))
        if previous and not identity.is_same_folder(previous.identity):
            log.warning(
                "The mailbox settings changed from folder %s of %s to folder %s of %s on %s. Only the latter is read, "
                "including its unprocessed email since %s.",
                previous.identity.folder,
                previous.identity.user or previous.identity.address,
                identity.folder,
                identity.user,
                identity.server,
                f"{cursor._reread_cutoff:%Y-%m-%d %H:%M %Z}",
            )
        return cursor

    @property
    def _reread_cutoff(self) -> datetime:
        earliest_time = self._position.not_before or self._baseline.at - _MAX_CLOCK_SKEW
        return max(earliest_time, self._position.caught_up_at - _REREAD_WINDOW)

    @property
    def last_uid(self) -> int:
        return self._position.last_uid

    def format_locator(self, uid: int) -> str:
        return f"{self._position.validity}:{uid}"

    def advance_to(self, uid: int, *, caught_up: bool) -> CursorUpdate:
        caught_up_at = datetime.now(UTC) if caught_up else self._position.caught_up_at
        self._position = self._position.model_copy(update={"last_uid": uid, "caught_up_at": caught_up_at})
        return CursorUpdate(name=self._name, position=self._position.model_dump_json())

    async def exclude_old_emails(
        self, imap: ImapConnection, summaries: Sequence[ImapMessageSummary]
    ) -> list[ImapMessageSummary]:
        """Drop renumbered emails that predate the first start or `_REREAD_WINDOW`."""
        last_renumbered_uid = self._position.renumbered_up_to
        cutoff = self._reread_cutoff
        recent_summaries = [
            summary for summary in summaries if summary.uid > last_renumbered_uid or summary.received_at >= cutoff
        ]
        renumbered_headers = await _fetch_headers(
            imap, [summary.uid for summary in recent_summaries if summary.uid <= last_renumbered_uid]
        )
        old_uids = {
            uid
            for uid, headers in renumbered_headers.items()
            # A mailbox migration may reset INTERNALDATE, but does not change the Received header.
            if _compute_fingerprint(headers) in self._baseline.old_mails
            or (parse_date(headers.get_raw("Received").rpartition(";")[2]) or cutoff) < cutoff
        }
        return [summary for summary in recent_summaries if summary.uid not in old_uids]


def _iter_stored_cursors(positions: Mapping[str, str]) -> Iterator[_StoredCursor]:
    for name, stored_position in positions.items():
        if stored_baseline := positions.get(f"{name}:start"):
            position = _UidPosition.model_validate_json(stored_position)
            _, address, folder = name.split(":", 2)
            identity = position.identity or FolderIdentity(
                address=address, folder=folder, is_sent=is_sent_folder_name(folder)
            )
            yield _StoredCursor(identity, _FolderBaseline.model_validate_json(stored_baseline), position)


def _select_stored_cursor(positions: Mapping[str, str], identity: FolderIdentity) -> _StoredCursor | None:
    cursors = (
        cursor
        for cursor in _iter_stored_cursors(positions)
        if cursor.identity.is_sent == identity.is_sent or identity.has_same_folder_name(cursor.identity)
    )
    return max(
        cursors,
        key=lambda cursor: (
            identity.is_same_folder(cursor.identity),
            identity.has_same_folder_name(cursor.identity),
            cursor.position.caught_up_at,
            cursor.identity == identity,
        ),
        default=None,
    )


def _carry_over_position(
    previous: _StoredCursor, identity: FolderIdentity, folder_status: ImapFolderStatus, highest_uid: int
) -> _UidPosition:
    """Keep the UID of `previous` only if it is certainly valid. Otherwise recent emails are read again."""
    position = previous.position
    # A server restored from a backup can reuse UIDs without changing UIDVALIDITY.
    uids_regressed = folder_status.next_uid is not None and highest_uid < position.last_uid
    has_same_uids = position.validity == folder_status.uid_validity and not uids_regressed
    # UIDVALIDITY alone proves nothing, because different folders can have the same value.
    if has_same_uids and identity.is_same_folder(previous.identity):
        return position
    has_same_name = identity.has_same_folder_name(previous.identity)
    is_probably_same_folder = has_same_uids and has_same_name and identity.has_same_user(previous.identity)
    return _UidPosition(
        validity=folder_status.uid_validity,
        last_uid=0,
        caught_up_at=position.caught_up_at,
        renumbered_up_to=max(position.last_uid, position.renumbered_up_to) if is_probably_same_folder else highest_uid,
        not_before=position.not_before if has_same_name else previous.baseline.at.replace(microsecond=0),
    )


async def _capture_baseline(imap: ImapConnection, highest_uid: int) -> _FolderBaseline:
    now = datetime.now(UTC)
    recent_uids = await imap.search_uids_since((now - _REREAD_WINDOW).date())
    newest_uids = await imap.search_uids_after(max(0, highest_uid - _BASELINE_EMAIL_COUNT))
    uids = sorted(uid for uid in {*recent_uids, *newest_uids} if uid <= highest_uid)
    fingerprints: set[str] = set()
    for uid_batch in batched(uids, UID_BATCH_SIZE, strict=False):
        fingerprints.update(map(_compute_fingerprint, (await _fetch_headers(imap, uid_batch)).values()))
    return _FolderBaseline(at=now, old_mails=frozenset(fingerprints))


async def _fetch_headers(imap: ImapConnection, uids: Sequence[int]) -> dict[int, EmailHeaders]:
    if not uids:
        return {}
    raw_headers = await imap.fetch_headers(uids, limits.MAX_HEADER_BYTES)
    return await asyncio.to_thread(lambda: {uid: EmailHeaders.from_bytes(raw) for uid, raw in raw_headers.items()})


def _compute_fingerprint(headers: EmailHeaders) -> str:
    fields = [headers.get_raw(name) for name in ("Message-ID", "From", "Date", "Subject")]
    return hashlib.sha256(ascii(fields).encode()).hexdigest()[:12]
