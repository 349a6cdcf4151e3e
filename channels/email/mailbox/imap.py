"""The IMAP client. This is the only module that imports aioimaplib, which is under the GPL."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from datetime import date
from typing import Self

import aioimaplib

from channels.email.credentials import MailCredentials, build_connection_error, build_starttls_error
from channels.email.mailbox import wire
from channels.errors import ChannelError

UID_BATCH_SIZE = 50
_COMMAND_TIMEOUT_SECONDS = 30
_TRANSFER_TIMEOUT_SECONDS = 300
_EXISTS_RESPONSE_PATTERN = re.compile(rb"\* \d+ EXISTS", re.I)

# Below WARNING, aioimaplib logs full emails and OAuth tokens.
logging.getLogger("aioimaplib.aioimaplib").addFilter(lambda record: record.levelno >= logging.WARNING)


class ImapCommandError(ChannelError):
    """The server responded with NO or BAD. The connection remains usable."""


class _PatchedImapProtocol(aioimaplib.IMAP4ClientProtocol):  # type: ignore[misc]
    """Works around cases in which aioimaplib hangs or misses new email."""

    def __init__(self) -> None:
        super().__init__(asyncio.get_running_loop())
        self.activity_event = asyncio.Event()
        self.is_disconnected = False

    def data_received(self, data: bytes) -> None:
        # aioimaplib's parser recurses once per line, so large inputs are fed in chunks.
        for start in range(0, len(data), 4096):
            super().data_received(data[start : start + 4096])

    def connection_lost(self, error: Exception | None) -> None:
        self.is_disconnected = True
        self.activity_event.set()
        for command in (self.pending_sync_command, *self.pending_async_commands.values()):
            if command:
                command.close(b"", "LOST")

    async def welcome(self, greeting: bytes) -> None:
        # This runs in its own task, so an exception would not propagate to the caller.
        try:
            await super().welcome(greeting)
        except aioimaplib.AioImapException:
            self.transport.abort()
        self.activity_event.set()

    def _untagged_response(self, line: bytes) -> object:
        if _EXISTS_RESPONSE_PATTERN.match(line):
            self.activity_event.set()
        return super()._untagged_response(line)

    def _continuation(self, line: bytes) -> None:
        if self.pending_sync_command and self.pending_sync_command.name == "AUTHENTICATE":
            self.send("")  # after a token error, Gmail waits for an empty line before it responds with NO
        else:
            super()._continuation(line)


class ImapConnection:
    """An IMAP connection with a timeout on every command. Any error except ImapCommandError closes it."""

    def __init__(self, credentials: MailCredentials) -> None:
        self._credentials = credentials
        self._server = credentials.account.imap
        self._protocol = _PatchedImapProtocol()

    @classmethod
    async def connect(cls, credentials: MailCredentials) -> Self:
        imap = cls(credentials)
        try:
            await imap._open_connection()
            await imap._log_in()
        except BaseException:
            imap.close()
            raise
        return imap

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._protocol.is_disconnected = True
        if self._protocol.transport:
            self._protocol.transport.abort()

    @property
    def is_open(self) -> bool:
        return not self._protocol.is_disconnected

    def has_capability(self, capability: str) -> bool:
        return capability in map(str.upper, self._protocol.capabilities)

    async def list_folders(self) -> list[wire.ImapFolder]:
        return wire.parse_folders(await self._execute_command("LIST", '""', '"*"'))

    async def create_folder(self, folder: str) -> None:
        await self._execute_command("CREATE", wire.encode_folder_name(folder))
        await self._execute_command("SUBSCRIBE", wire.encode_folder_name(folder))

    async def select_folder(self, folder: str) -> wire.ImapFolderStatus:
        try:
            return wire.parse_folder_status(
                await self._await_response(self._protocol.select(wire.encode_folder_name(folder)))
            )
        except ImapCommandError as error:
            raise ImapCommandError(f"Cannot open the folder {folder}: {error}. Check DESKHAND_IMAP_URL.") from error

    async def search_uids_after(self, uid: int) -> list[int]:
        self._protocol.activity_event.clear()
        # "n:*" always matches the last email, even if its UID is below n.
        return [matched_uid for matched_uid in await self._search_uids(f"UID {uid + 1}:*") if matched_uid > uid]

    async def search_uids_since(self, day: date) -> list[int]:
        return await self._search_uids(f"SINCE {wire.format_date(day)}")

    async def search_uids_by_header(self, name: str, value: str) -> list[int]:
        return await self._search_uids(f"HEADER {name} {wire.quote_string(value)}")

    async def fetch_summaries(self, uids: Sequence[int]) -> list[wire.ImapMessageSummary]:
        return wire.parse_summaries(await self._fetch_items(uids, "RFC822.SIZE INTERNALDATE FLAGS"))

    async def fetch_headers(self, uids: Sequence[int], max_bytes: int) -> dict[int, bytes]:
        return wire.parse_literals(await self._fetch_items(uids, f"BODY.PEEK[HEADER]<0.{max_bytes}>"))

    async def fetch_emails(self, uids: Sequence[int]) -> dict[int, bytes]:
        return wire.parse_literals(await self._fetch_items(uids, "BODY.PEEK[]"))

    async def store_flags(self, uids: Sequence[int], operation: str, values: Sequence[str]) -> None:
        await self._await_response(
            self._protocol.uid("STORE", wire.format_uid_set(uids), operation, f"({' '.join(values)})")
        )

    async def append_email(self, folder: str, raw_email: bytes) -> None:
        await self._await_response(
            self._protocol.append(raw_email, wire.encode_folder_name(folder), r"(\Seen)"), _TRANSFER_TIMEOUT_SECONDS
        )

    async def wait_for_new_email(self, timeout_seconds: float) -> None:
        """Wait until the server reports new email since the last `search_uids_after`, or for `timeout_seconds`."""
        if self._protocol.activity_event.is_set():
            return
        if not self.has_capability("IDLE"):
            await self._wait_for_activity(min(timeout_seconds, 5))
            await self._execute_command("NOOP")
            return
        idle_task = asyncio.create_task(
            self._await_response(self._protocol.idle(), timeout_seconds + _COMMAND_TIMEOUT_SECONDS)
        )
        continuation_task = asyncio.create_task(self._protocol.wait_for_idle_response())
        try:
            await asyncio.wait([idle_task, continuation_task], return_when=asyncio.FIRST_COMPLETED)
            if not idle_task.done():
                await self._wait_for_activity(timeout_seconds)
                if self.is_open:
                    self._protocol.idle_done()
            await idle_task
        finally:
            idle_task.cancel()
            continuation_task.cancel()
            await asyncio.gather(idle_task, continuation_task, return_exceptions=True)
            self._protocol.idle_queue = asyncio.Queue()  # the queue has no consumer and would grow without bound

    async def _wait_for_activity(self, timeout_seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                await self._protocol.activity_event.wait()

    async def _open_connection(self) -> None:
        loop, server, protocol = asyncio.get_running_loop(), self._server, self._protocol
        try:
            async with asyncio.timeout(_COMMAND_TIMEOUT_SECONDS):
                tls_context = await self._credentials.get_tls_context() if server.implicit_tls else None
                await loop.create_connection(lambda: protocol, server.host, server.port, ssl=tls_context)
                await protocol.activity_event.wait()
                if not self.is_open or not protocol.imap_version:
                    raise ConnectionError("no IMAP greeting")
                if not tls_context and self.has_capability("STARTTLS"):
                    tls_context = await self._credentials.get_tls_context()
                    await self._execute_command("STARTTLS")
                    protocol.transport = await loop.start_tls(
                        protocol.transport, protocol, tls_context, server_hostname=server.host
                    )
                    protocol.incomplete_line = b""  # data received before the TLS handshake is untrusted
        except OSError as error:
            raise build_connection_error("IMAP", server, error) from error
        if not tls_context and not server.allows_plaintext:
            raise build_starttls_error("IMAP", server)

    async def _log_in(self) -> None:
        account = self._credentials.account
        user = account.imap_user or account.address
        try:
            if account.oauth:
                await self._await_response(
                    self._protocol.xoauth2(user, await self._credentials.get_access_token(account.oauth))
                )
            else:
                await self._await_response(self._protocol.login(wire.quote_string(user), account.imap_password))
        except ImapCommandError as error:
            raise self._credentials.handle_login_failure("IMAP", str(error)) from error
        self._protocol.capabilities = set(b" ".join((await self._execute_command("CAPABILITY"))[:-1]).decode().split())
        if self.has_capability("ID"):
            with suppress(ImapCommandError):
                await self._execute_command("ID", '("name" "Deskhand")')  # 163.com requires ID before SELECT

    async def _search_uids(self, criteria: str) -> list[int]:
        lines = await self._await_response(self._protocol.search(criteria, charset=None, by_uid=True))
        return sorted({int(word) for line in lines[:-1] for word in line.split() if word.isdigit()})

    async def _fetch_items(self, uids: Sequence[int], items: str) -> wire.ResponseLines:
        if not uids:
            return []
        return await self._await_response(
            self._protocol.uid("FETCH", wire.format_uid_set(uids), f"(UID {items})"), _TRANSFER_TIMEOUT_SECONDS
        )

    async def _execute_command(self, name: str, *arguments: str) -> wire.ResponseLines:
        return await self._await_response(
            self._protocol.execute(aioimaplib.Command(name, self._protocol.new_tag(), *arguments))
        )

    async def _await_response(
        self, command: Awaitable[aioimaplib.Response], timeout_seconds: float = _COMMAND_TIMEOUT_SECONDS
    ) -> wire.ResponseLines:
        try:
            async with asyncio.timeout(timeout_seconds if self.is_open else 0):
                result, lines = await command
            if result == "LOST":
                raise ConnectionError
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | aioimaplib.AioImapException):
                raise ChannelError(f"Lost the connection to the IMAP server {self._server}.") from error
            raise
        if result != "OK":
            raise ImapCommandError(lines[-1].decode(errors="replace").rstrip("."))
        return list(lines)
