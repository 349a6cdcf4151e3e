"""The external services of the soak test. Each reports to the observer and can trigger a kill."""

import asyncio
import logging
import random
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.soak.observer import REQUESTER_PATTERN, ObservedMessage, ObservedWrite, SoakObserver
from benchmarks.soak.plan import DOCUMENT_QUESTIONS, FAQ_QUESTIONS, HANDOFF_QUESTIONS, SoakConversation
from benchmarks.soak.supervisor import ProcessGroup
from bot.cli.demo.mailbox import TRUSTED_RECEIVER
from tests.bot.installation import TEAM_ADDRESS, build_email, wait_until
from tests.servers.dovecot import DovecotServer, run_dovecot_server
from tests.servers.imap_proxy import ImapProxy, run_imap_proxy
from tests.servers.interpretations import (
    build_interpretation,
    decline_question,
    find_source_number,
    get_message,
    select_source,
    select_tool,
)
from tests.servers.models import FakeModelServer, build_completion, build_tool_calls, run_model_server
from tests.servers.slack.server import SlackServer
from tests.servers.smtp import FaultySmtpHandler, run_smtp_server

_MODEL_LATENCY_SECONDS = 0.5
_HISTORY_LATENCY_SECONDS = 0.1
"""Simulates the latency of Slack's history API, during which new posts arrive."""
_SMTP_STALL_SECONDS = 3
_ACK_TIMEOUT_SECONDS = 3
_TASK_PATTERN = re.compile(r"(Cancel|Extend) my booking (\d+)")


class KillTrigger:
    """Kills the next process that reaches `target_kill_point`."""

    def __init__(self) -> None:
        self.process_group = ProcessGroup([])
        self.target_kill_point = ""
        self.on_kill: Callable[[], None] = lambda: None

    def report_kill_point(self, kill_point: str, connection: asyncio.BaseTransport | None) -> None:
        peer = connection.get_extra_info("peername") if connection and kill_point == self.target_kill_point else None
        if peer and (server_process := self.process_group.find_by_client_port(peer[1])):
            server_process.kill_process()
            self.target_kill_point = ""
            self.on_kill()


class SoakSlackServer(SlackServer):
    def __init__(
        self, observer: SoakObserver, kill_trigger: KillTrigger, conversations: Iterable[SoakConversation]
    ) -> None:
        super().__init__()
        self.approval_queue: asyncio.Queue[tuple[int, str]] = asyncio.Queue()
        self._observer, self._kill_trigger = observer, kill_trigger
        self._requesters_by_thread: dict[str, str] = {}
        """Keyed by thread timestamp, or by channel id for a DM."""
        self._question_envelope_ids: set[str] = set()
        channels = [self.add_channel(f"help-{number}", "public") for number in range(4)]
        self._memberships = {}
        for conversation in conversations:
            if conversation.channel == "slack":
                user, channel = self.add_user(conversation.requester), channels[conversation.number % len(channels)]
                channel.members.append(user.id)
                self._memberships[conversation.requester] = user, channel

    @property
    def listener_transport(self) -> asyncio.BaseTransport | None:
        """The connection of the process that reads the channels."""
        return self._transports[self.sockets[-1]] if self.sockets else None

    def post_question(self, conversation: SoakConversation, text: str, thread_id: str | None) -> str:
        user, channel = self._memberships[conversation.requester]
        if conversation.is_direct:
            channel, thread_id = self.get_dm_channel(user), None
        elif thread_id is None or conversation.repeats_mention:
            text = f"{self.bot.mention} {text}"
        post = self.store_message(user, channel, text, thread_id)
        self._requesters_by_thread[channel.id if conversation.is_direct else thread_id or post["ts"]] = (
            conversation.requester
        )
        self._question_envelope_ids.update(self.emit_post_events(channel, post)[:1])
        return thread_id or post["ts"]

    async def approve_booking(self, booking_id: int, ts: str) -> None:
        """Click Approve, retrying only if the click was not acknowledged."""
        while True:
            await wait_until(lambda: self.sockets, None)
            card = next(post for post in self.posts if post.ts == ts)
            if "Approve" not in card.buttons:
                return
            self._observer.approved_at.setdefault(booking_id, time.monotonic())
            with suppress(TimeoutError):
                await self.click_button(self.agent, card, "Approve")
                return

    async def deliver_envelope(self, kind, payload, **extra):
        envelope = self.push_envelope(kind, payload, **extra)
        await wait_until(lambda: envelope in self.acknowledged_ids, _ACK_TIMEOUT_SECONDS)

    def store_message(self, user, channel, text, thread_ts=None, **fields):
        post = super().store_message(user, channel, text, thread_ts, **fields)
        if user is self.bot:
            message = ObservedMessage(str(fields["metadata"]["event_payload"]), "slack", text)
            if channel is not self.handoffs:
                self._observer.record_requester_message(
                    self._requesters_by_thread.get(thread_ts) or self._requesters_by_thread.get(channel.id, "nobody"),
                    message,
                )
                return post
            self._observer.record_team_message(
                channel.messages[thread_ts or post["ts"]]["text"].partition("\n")[0], message
            )
            if message.is_card and text.startswith("Approval"):
                self.approval_queue.put_nowait(
                    (int(REQUESTER_PATTERN.search(text)[0].removeprefix("requester")), post["ts"])
                )
        return post

    def record_acknowledgement(self, envelope_id):
        super().record_acknowledgement(envelope_id)
        if envelope_id in self._question_envelope_ids:
            self._kill_trigger.report_kill_point("slack ack", self.listener_transport)

    async def before_response(self, method, connection):
        if method == "chat.postMessage":
            self._kill_trigger.report_kill_point("slack post", connection)
        elif method in ("conversations.history", "conversations.replies"):
            await asyncio.sleep(_HISTORY_LATENCY_SECONDS)


class SoakSmtpHandler(FaultySmtpHandler):
    def __init__(self, observer: SoakObserver, kill_trigger: KillTrigger) -> None:
        super().__init__()
        self.rejected_count = 0
        self._observer, self._kill_trigger = observer, kill_trigger

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.rejected_count += address in self.rejections
        return await super().handle_MAIL(server, session, envelope, address, options)

    async def handle_DATA(self, server, session, envelope):
        response = await super().handle_DATA(server, session, envelope)
        received_email = self.sent_emails.pop()
        message = ObservedMessage(received_email.message["Message-ID"], "email", received_email.text)
        if TEAM_ADDRESS in received_email.recipients:
            self._observer.record_team_message(received_email.message["Subject"], message)
        else:
            self._observer.record_requester_message(received_email.recipients[0].partition("@")[0], message)
        if self._kill_trigger.target_kill_point == "mail sent":
            await asyncio.sleep(_SMTP_STALL_SECONDS)  # worst case: the maximum number of emails is in flight
            self._kill_trigger.report_kill_point("mail sent", server.transport)
        return response


class SoakModelServer(FakeModelServer):
    def __init__(self, kill_trigger: KillTrigger) -> None:
        super().__init__()
        self.is_down = False
        self.rejected_count = 0
        self._kill_trigger = kill_trigger
        self.script_schema("Interpretation", _interpret_message)
        self.script_model("strong", _run_task)

    async def handle_completion(self, http_request):
        """Apply the outage and the latency to every call, including verification."""
        await http_request.read()
        self._kill_trigger.report_kill_point("model call", http_request.transport)
        if self.is_down:
            self.rejected_count += 1
            return web.json_response({"error": {"message": "outage"}}, status=503, headers={"retry-after-ms": "1"})
        await asyncio.sleep(_MODEL_LATENCY_SECONDS)
        return await super().handle_completion(http_request)


def _interpret_message(request: dict) -> dict:
    """Interpret every question in the request, since consecutive messages may be batched."""
    message = get_message(request)
    if task := _TASK_PATTERN.search(message):
        return select_tool(f"{task[1].lower()}_booking")(request)
    if "talk to a person" in message:
        return build_interpretation(intent="person")(request)
    questions = [text for text in (*FAQ_QUESTIONS, *DOCUMENT_QUESTIONS, *HANDOFF_QUESTIONS) if text[:-1] in message]
    questions.sort(key=lambda text: message.index(text[:-1]))
    return build_interpretation(*(_build_verdict(request, question) for question in questions))(request)


def _build_verdict(request: dict, question: str) -> dict:
    answer = (FAQ_QUESTIONS | DOCUMENT_QUESTIONS).get(question)
    if not (answer and (source_number := find_source_number(request, answer))):
        return decline_question(question=question)
    if question in FAQ_QUESTIONS:
        return select_source(source_number, question=question)
    return select_source(source_number, f"{answer}.", [answer], question=question)


def _run_task(request: dict) -> dict:
    last_message = request["messages"][-1]
    if last_message["role"] != "tool" and (task := _TASK_PATTERN.search(last_message["content"])):
        return build_tool_calls((f"{task[1].lower()}_booking", {"booking": int(task[2])}))
    return build_completion("Is there anything else?")


@dataclass(frozen=True)
class SoakServices:
    observer: SoakObserver
    kill_trigger: KillTrigger
    slack: SoakSlackServer
    models: SoakModelServer
    smtp_handler: SoakSmtpHandler
    dovecot: DovecotServer
    imap: ImapProxy
    bookings_url: str

    def send_message(self, conversation: SoakConversation, text: str, thread_id: str | None) -> str:
        """Send `text` on the conversation's channel, and return the thread id."""
        if conversation.channel == "slack":
            return self.slack.post_question(conversation, text, thread_id)
        sender, subject = f"{conversation.requester}@customer{conversation.number}.example", "Question"
        thread_headers = {"In_Reply_To": thread_id, "References": thread_id} if thread_id else {}
        message = build_email(text, sender, f"Re: {subject}" if thread_id else subject, verified=True, **thread_headers)
        self.dovecot.deliver_messages(message.as_bytes())
        return thread_id or message["Message-ID"]

    @asynccontextmanager
    async def simulate_imap_outage(self) -> AsyncIterator[None]:
        self.imap.is_down = True
        await self.dovecot.stop_server()
        yield
        await self.dovecot.start_server()
        self.imap.is_down = False

    @asynccontextmanager
    async def simulate_smtp_outage(self) -> AsyncIterator[None]:
        self.smtp_handler.rejections[self.imap.account.address] = "421 Service not available"
        self.smtp_handler.drop_connections()
        yield
        self.smtp_handler.rejections.clear()

    @asynccontextmanager
    async def simulate_model_outage(self) -> AsyncIterator[None]:
        self.models.is_down = True
        yield
        self.models.is_down = False


def _watch_fetches(imap: ImapProxy, on_fetch: Callable[[], None], rng: random.Random) -> None:
    def rewrite_line(line: bytes) -> bytes:
        if line.startswith(b"Authentication-Results"):  # present only in requester emails
            asyncio.get_running_loop().call_later(rng.uniform(0, 0.03), on_fetch)  # before or after the commit
        return line.replace(b" STARTTLS", b"")  # the proxy cannot inspect TLS traffic

    imap.rewrite_line = rewrite_line


def _create_booking_server(observer: SoakObserver, kill_trigger: KillTrigger) -> TestServer:
    async def handle_change(request: web.Request) -> web.Response:
        payload = await request.json()
        observer.writes[payload["booking"]].append(ObservedWrite(payload["key"]))
        kill_trigger.report_kill_point("write with key" if payload["key"] else "write without key", request.transport)
        return web.json_response({"booking": payload["booking"]})

    app = web.Application()
    app.router.add_post("/", handle_change)
    return TestServer(app, host="127.0.0.1")


@asynccontextmanager
async def start_services(conversations: Iterable[SoakConversation], seed: int) -> AsyncIterator[SoakServices]:
    for name in ("mail.log", "aiohttp.server"):  # connection errors from killed clients are expected
        logging.getLogger(name).setLevel(logging.CRITICAL)
    observer, kill_trigger = SoakObserver(), KillTrigger()
    async with AsyncExitStack() as stack:
        enter_context, smtp_handler = stack.enter_async_context, SoakSmtpHandler(observer, kill_trigger)
        dovecot = await enter_context(run_dovecot_server())
        smtp_url = await enter_context(run_smtp_server(smtp_handler, dovecot.certificates))
        plaintext_url = f"imap://127.0.0.1:{dovecot.starttls_port}"
        imap = await enter_context(
            run_imap_proxy(dovecot.create_account(smtp_url, imap_url=plaintext_url, trusted_receiver=TRUSTED_RECEIVER))
        )
        slack = await enter_context(SoakSlackServer(observer, kill_trigger, conversations))
        _watch_fetches(
            imap, lambda: kill_trigger.report_kill_point("imap fetch", slack.listener_transport), random.Random(seed)
        )
        models = await enter_context(run_model_server(SoakModelServer(kill_trigger)))
        bookings = await enter_context(_create_booking_server(observer, kill_trigger))
        yield SoakServices(
            observer, kill_trigger, slack, models, smtp_handler, dovecot, imap, str(bookings.make_url("/"))
        )
