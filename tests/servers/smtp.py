"""An SMTP server with fault injection and optional TLS and authentication."""

import asyncio
import base64
from contextlib import asynccontextmanager

from aiosmtpd.smtp import SMTP, AuthResult

from bot.cli.demo.mailbox import RecordingSmtpHandler

ACCEPT_AND_DISCONNECT = "store the message, then drop the connection without responding"


class FaultySmtpHandler(RecordingSmtpHandler):
    """A handler with fault injection. The demo's loopback mailbox also accepts it."""

    def __init__(self):
        super().__init__()
        self.rejections = {}
        """The response to MAIL or RCPT per address, such as "550 No such user"."""
        self.data_faults = []
        """One fault per upcoming message: a response such as "451 Later", or ACCEPT_AND_DISCONNECT."""
        self.release_event = asyncio.Event()
        """Clear it to block messages after DATA."""
        self.release_event.set()
        self.in_flight_count = self.max_in_flight_count = 0
        self.connections = set()
        self.password = "secret"
        """Also the OAuth token that the server accepts."""

    def drop_connections(self):
        for connection in self.connections:
            if connection.transport:
                connection.transport.abort()

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.connections.add(server)
        if address not in self.rejections:
            envelope.mail_from = address
        return self.rejections.get(address, "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.rejections:
            envelope.rcpt_tos.append(address)
        return self.rejections.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.in_flight_count += 1
        self.max_in_flight_count = max(self.max_in_flight_count, self.in_flight_count)
        try:
            await self.release_event.wait()
        finally:
            self.in_flight_count -= 1
        fault = self.data_faults.pop(0) if self.data_faults else None
        if fault not in (None, ACCEPT_AND_DISCONNECT):
            return fault
        response = await super().handle_DATA(server, session, envelope)
        if fault:
            server.transport.abort()
        return response

    async def auth_XOAUTH2(self, server, arguments):
        is_accepted = f"auth=Bearer {self.password}\1".encode() in base64.b64decode(arguments[1])
        return AuthResult(success=is_accepted, handled=False)

    def authenticate_login(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == self.password.encode(), handled=False)


@asynccontextmanager
async def run_smtp_server(handler, certificates=None, *, starttls=False, login=False):
    """Run the server and yield its URL."""
    context = certificates.create_server_context() if certificates else None
    sessions = []

    def create_protocol():
        options = {"tls_context": context, "require_starttls": True} if starttls else {}
        if login:
            options |= {
                "authenticator": handler.authenticate_login,
                "auth_required": True,
                "auth_require_tls": starttls,
            }
        sessions.append(SMTP(handler, hostname="localhost", **options))
        return sessions[-1]

    implicit_tls_context = None if starttls else context
    listener = await asyncio.get_running_loop().create_server(create_protocol, "127.0.0.1", 0, ssl=implicit_tls_context)
    try:
        yield f"{'smtps' if implicit_tls_context else 'smtp'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        listener.close()
        for session in sessions:
            if session.transport:
                session.transport.abort()
