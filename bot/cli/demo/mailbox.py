"""In-process IMAP and SMTP servers on loopback. Sent emails are recorded and never relayed."""

import asyncio
import logging
import re
import secrets
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage

from aiosmtpd.smtp import SMTP, Envelope, Session
from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.backend.dict.filter import FilterSet
from pymap.backend.dict.mailbox import MailboxSet
from pymap.imap import IMAPServer
from pymap.parsing.message import AppendMessage
from pysasl.hashing import Cleartext

from channels.email.account import MailAccount

_HOST = "127.0.0.1"
_USER = "support"
TRUSTED_RECEIVER = "mx.example.com"
"""The authserv-id of the Authentication-Results header that the account trusts."""


@dataclass(frozen=True)
class SentEmail:
    recipients: tuple[str, ...]
    message: EmailMessage
    raw: bytes

    @property
    def text(self) -> str:
        body = self.message.get_body(("plain",))
        return str(body.get_content()).replace("\r\n", "\n") if body else ""


class RecordingSmtpHandler:
    """An aiosmtpd handler that records every message in `sent_emails`."""

    def __init__(self) -> None:
        self.sent_emails: list[SentEmail] = []
        self._consumed_indexes: set[int] = set()
        self._changed = asyncio.Condition()

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        raw = envelope.original_content or b""
        async with self._changed:
            self.sent_emails.append(
                SentEmail(tuple(envelope.rcpt_tos), message_from_bytes(raw, policy=policy.default), raw)
            )
            self._changed.notify_all()
        return "250 OK"

    async def wait_for_email(self, to: str | None = None, *, timeout: float = 30) -> SentEmail:
        """Return the oldest email that no earlier call has returned, restricted to the recipient `to` if given."""
        async with asyncio.timeout(timeout), self._changed:
            while True:
                for index, sent_email in enumerate(self.sent_emails):
                    if index not in self._consumed_indexes and (to is None or to in sent_email.recipients):
                        self._consumed_indexes.add(index)
                        return sent_email
                await self._changed.wait()


@dataclass(frozen=True)
class LoopbackMailbox:
    account: MailAccount
    smtp_handler: RecordingSmtpHandler
    folders: MailboxSet

    @property
    def sent_emails(self) -> list[SentEmail]:
        return self.smtp_handler.sent_emails

    async def wait_for_email(self, to: str | None = None, *, timeout: float = 30) -> SentEmail:
        return await self.smtp_handler.wait_for_email(to, timeout=timeout)

    async def deliver_email(self, raw: bytes, folder: str = "INBOX") -> None:
        """Append `raw` to `folder`. Use "Sent" to simulate an agent writing from the support mailbox."""
        mailbox = await self.folders.get_mailbox(folder)
        await mailbox.append(AppendMessage(re.sub(rb"\r?\n", b"\r\n", raw), datetime.now(UTC), frozenset()))


@asynccontextmanager
async def start_loopback_mailbox(
    address: str = "support@example.com", smtp_handler: RecordingSmtpHandler | None = None
) -> AsyncIterator[LoopbackMailbox]:
    logging.getLogger("mail.log").setLevel(logging.WARNING)  # aiosmtpd logs every command
    smtp_handler, password = smtp_handler or RecordingSmtpHandler(), secrets.token_hex()
    imap, folders = await _create_imap_server(password)
    sessions: set[asyncio.Task[None]] = set()
    smtp_sessions: list[SMTP] = []

    def serve_imap(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        session = asyncio.create_task(imap(reader, writer, SocketInfoLocal(writer)))
        sessions.add(session)
        session.add_done_callback(_build_session_cleanup(sessions))

    def serve_smtp() -> SMTP:
        smtp_sessions.append(SMTP(smtp_handler, hostname="localhost"))
        return smtp_sessions[-1]

    imap_listener = await asyncio.start_server(serve_imap, _HOST, 0)
    smtp_listener = await asyncio.get_running_loop().create_server(serve_smtp, _HOST, 0)
    try:
        account = MailAccount(
            address=address,
            imap_url=f"imap://{_HOST}:{imap_listener.sockets[0].getsockname()[1]}",
            imap_user=_USER,
            imap_password=password,
            smtp_url=f"smtp://{_HOST}:{smtp_listener.sockets[0].getsockname()[1]}",
            trusted_receiver=TRUSTED_RECEIVER,
        )
        yield LoopbackMailbox(account, smtp_handler, folders)
    finally:
        imap_listener.close()
        smtp_listener.close()
        for smtp in smtp_sessions:
            if smtp.transport:
                smtp.transport.close()
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)


def _build_session_cleanup(sessions: set[asyncio.Task[None]]) -> Callable[[asyncio.Task[None]], None]:
    def discard_session(session: asyncio.Task[None]) -> None:
        sessions.discard(session)
        if not session.cancelled():
            session.exception()  # retrieve and ignore it: pymap raises whenever a client disconnects

    return discard_session


async def _create_imap_server(password: str) -> tuple[IMAPServer, MailboxSet]:
    arguments = Namespace(
        host=_HOST,
        port=0,
        debug=False,
        tls=False,
        cert=None,
        key=None,
        proxy_protocol=None,
        demo_data=False,
        demo_user=_USER,
        demo_password=password,
    )
    backend, config = await DictBackend.init(arguments, hash_context=Cleartext(), reject_dnsbl=False)
    folders = MailboxSet()
    await folders.add_mailbox("Sent")
    config.set_cache[_USER] = (folders, FilterSet())
    return IMAPServer(backend.login, config), folders
