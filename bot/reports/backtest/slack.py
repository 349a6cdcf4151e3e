"""Reads a Slack export into the spool."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel, ValidationError

from bot.errors import UserError
from bot.reports.backtest.archive import READ_ERRORS, ArchiveMember, HistoryArchive, describe_read_error
from bot.reports.backtest.spool import MessageSpool
from bot.reports.backtest.threads import ArchivedMessage, ArchivedThread, ArchiveReadReport
from channels.messages import Person
from channels.slack.events import parse_message
from channels.slack.wire import SYSTEM_USER_IDS, BotIdentity, SlackConversation, SlackPost, SlackUser
from routing.intent.sentences import is_question, parse_body

MAX_JSON_FILE_BYTES = 50 * 1024**2
_DAY_FILE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d\.json")
_PRIVATE_INDEX_FILES = ("groups.json", "dms.json", "mpims.json")
_PRIVATE_NAME_PATTERN = re.compile(r"D[A-Z0-9]{8,}|mpdm-.*")
_MENTION_PATTERN = re.compile(r"@([UW][A-Z0-9]+)\b")
_PLACEHOLDER_IDENTITY = BotIdentity(team_id="export", user_id="-")


class _ExportedChannel(SlackConversation):
    is_private: bool = False
    members: tuple[str, ...] = ()


def is_slack_export(archive: HistoryArchive) -> bool:
    """Return whether `archive` has day files and no email. A Google Takeout can contain both."""
    has_day_files = False
    for member in archive.iter_members(ArchiveReadReport()):
        if member.path.suffix.lower() in (".mbox", ".eml"):
            return False
        has_day_files = has_day_files or _is_day_file(member.path)
    return has_day_files


class SlackExportReader:
    def __init__(self, requested_channels: Sequence[str], spool: MessageSpool, read_report: ArchiveReadReport) -> None:
        self._requested_channels = {name.removeprefix("#") for name in requested_channels}
        self._spool = spool
        self._read_report = read_report
        self._users: dict[str, SlackUser] = {}
        self._channels: dict[str, _ExportedChannel] = {}
        self._workspace_id = ""

    def read_archive(self, archive: HistoryArchive, on_progress: Callable[[], None]) -> None:
        channel_names = self._load_metadata(archive)
        if unknown_channels := self._requested_channels - channel_names:
            raise UserError(
                f"The export has no channel {min(unknown_channels)}. It has: {', '.join(sorted(channel_names)[:30])}."
            )
        selected_channels = self._requested_channels or {name for name in channel_names if not self._is_private(name)}
        if not self._requested_channels and (private_count := len(channel_names - selected_channels)):
            self._read_report.notes.append(
                f"Private channels and direct messages were not read ({private_count:,}). "
                "Select one with --channel to read it."
            )
        for member in archive.iter_members(self._read_report):
            if _is_day_file(member.path) and (name := member.path.parent.name) in selected_channels:
                role = "customer" if self._has_external_members(name) else "team"
                for post in self._parse_entries(member, SlackPost):
                    self._read_report.message_count += 1
                    if reason := self._ingest_post(post, name, role):
                        self._read_report.skip_counts[reason] += 1
                    on_progress()

    def iter_threads(self, read_report: ArchiveReadReport) -> Iterator[ArchivedThread]:
        for messages in self._spool.iter_threads():
            thread = ArchivedThread("slack", messages)
            if thread.first_message.is_reply:
                read_report.skip_counts["Threads that a bot began, or whose first post is not in the export"] += 1
            elif (
                thread.first_message.role == "customer"
                and thread.first_message.is_from_team
                and _has_external_reply(thread)
            ):
                read_report.skip_counts["Threads that the team began"] += 1
            elif thread.first_agent_replies or any(
                is_question(sentence.text) for sentence in parse_body(thread.first_message.text).sentences
            ):
                yield thread
            else:
                read_report.skip_counts["Posts that ask nothing and got no reply"] += 1

    def _load_metadata(self, archive: HistoryArchive) -> set[str]:
        """Load the user and channel lists, and return the names of the directories that contain posts."""
        channel_names = set()
        for member in archive.iter_members(ArchiveReadReport()):
            name = member.path.name
            if _is_day_file(member.path):
                channel_names.add(member.path.parent.name)
            elif name in ("users.json", "org_users.json"):
                self._users |= {user.id: user for user in self._parse_entries(member, SlackUser)}
            elif name == "channels.json" or name in _PRIVATE_INDEX_FILES:
                for channel in self._parse_entries(member, _ExportedChannel):
                    is_private = channel.is_private or name in _PRIVATE_INDEX_FILES
                    self._channels[channel.name or channel.id] = channel.model_copy(update={"is_private": is_private})
        user_counts_by_workspace = Counter(user.team_id for user in self._users.values())
        self._workspace_id = max(user_counts_by_workspace, key=user_counts_by_workspace.__getitem__, default="")
        return channel_names

    def _parse_entries[T: BaseModel](self, member: ArchiveMember, model: type[T]) -> Iterator[T]:
        for number, entry in enumerate(self._read_json_list(member), 1):
            try:
                yield model.model_validate(entry)
            except ValidationError:
                self._read_report.record_error(
                    f"{member.path}, entry {number:,}", "The entry does not match Slack's export format."
                )

    def _read_json_list(self, member: ArchiveMember) -> list[object]:
        error_message = f"The file is larger than {MAX_JSON_FILE_BYTES // 1024**2} MB."
        try:
            if member.size <= MAX_JSON_FILE_BYTES:
                with member.open_stream() as file:
                    entries = json.loads(file.read(member.size))
                if isinstance(entries, list):
                    return entries
                error_message = "The file is not a JSON list."
        except READ_ERRORS as error:
            error_message = describe_read_error(error)
        except (ValueError, RecursionError) as error:
            error_message = f"The file is truncated or is not valid JSON ({error})."
        self._read_report.record_error(str(member.path), error_message)
        return []

    def _ingest_post(self, post: SlackPost, channel: str, role: str) -> str | None:
        """Spool `post`, or return the reason for skipping it."""
        message = parse_message(post, channel, _PLACEHOLDER_IDENTITY)
        if message is None:
            return "Joins, topic changes and other housekeeping"
        user = self._users.get(message.sender.id)
        # An export does not identify the bot, so a workflow's top-level post needs no mention, like a person's.
        is_workflow_request = bool(message.workflow_id) and not message.references
        if not is_workflow_request and (message.kind != "human" or (user and user.is_bot)):
            return "Posts by bots"
        is_from_team = role == "team" if is_workflow_request else not self._is_external_user(post.user)
        archived_message = ArchivedMessage(
            message.id,
            Person(id=message.sender.id, name=user.full_name if user else message.sender.name),
            message.sent_at,
            _MENTION_PATTERN.sub(self._resolve_mention, message.text),
            channel_name=channel and f"#{channel}",
            is_from_team=is_from_team,
            is_reply=bool(message.references),
            role=role if is_from_team else "customer",
        )
        return None if self._spool.add_message(archived_message, message.references or [message.id]) else "Duplicates"

    def _resolve_mention(self, mention: re.Match[str]) -> str:
        return f"@{user.full_name}" if (user := self._users.get(mention[1])) else mention[0]

    def _is_private(self, name: str) -> bool:
        channel = self._channels.get(name)
        if channel:
            return channel.is_private
        # An unlisted channel is treated as private. If the export has no channel lists, the name decides.
        return bool(self._channels or _PRIVATE_NAME_PATTERN.fullmatch(name))

    def _has_external_members(self, name: str) -> bool:
        channel = self._channels.get(name, _ExportedChannel())
        return channel.is_shared_in_any_way or any(map(self._is_external_user, channel.members))

    def _is_external_user(self, user_id: str) -> bool:
        user = self._users.get(user_id)
        if user_id in SYSTEM_USER_IDS:
            return False
        return not user.is_full_member_of(self._workspace_id) if user else bool(self._users)


def _is_day_file(path: PurePosixPath) -> bool:
    return _DAY_FILE_PATTERN.fullmatch(path.name) is not None


def _has_external_reply(thread: ArchivedThread) -> bool:
    return not all(message.is_from_team for message in thread.messages)
