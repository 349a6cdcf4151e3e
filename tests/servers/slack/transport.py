"""The fake Slack's HTTP and WebSocket endpoints, with fault injection."""

import asyncio
import json
from collections import defaultdict, deque
from contextlib import asynccontextmanager, suppress

from aiohttp import WSMsgType, web

from channels.slack.manifest import render_manifest
from channels.slack.settings import SlackSettings
from tests.servers.slack import validation
from tests.servers.slack.methods import SlackApiMethods
from tests.servers.slack.validation import FakeSlackError
from tests.servers.slack.workspace import APP_TOKEN, BOT_TOKEN, FakeSlackWorkspace

TIMEOUT_SECONDS = 20


class FakeSlackTransport(FakeSlackWorkspace):
    def __init__(self):
        super().__init__()
        app = json.loads(render_manifest())
        self.scopes = set(app["oauth_config"]["scopes"]["bot"])
        self.subscriptions = set(app["settings"]["event_subscriptions"]["bot_events"])
        self.methods = set(validation.METHODS)
        """Calls to any other method return `unknown_method`."""
        self.page_size = 200
        self.calls: list[tuple[str, dict]] = []
        self.acknowledged_ids: set[str] = set()
        self.sockets: list[web.WebSocketResponse] = []
        self.opened_socket_count = 0
        self.answers_pings = True
        self._is_down = False
        self._faults = defaultdict(deque)
        self._release_events: dict[str, asyncio.Event] = {}
        self._tickets: set[str] = set()
        self._transports = {}
        self._send_tasks: set[asyncio.Task] = set()
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_route("*", "/api/{method}", self._handle_api_call)
        app.router.add_get("/socket/{ticket}", self._handle_socket)
        app.router.add_get("/files/{id}", self._handle_download)
        app.router.add_post("/upload/{id}", self._handle_upload)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.access = SlackSettings(bot_token=BOT_TOKEN, app_token=APP_TOKEN, api_url=f"{self.url}/api/")
        return self

    async def __aexit__(self, *_):
        await self.drop_socket()
        await self._runner.cleanup()

    @property
    def environment(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "DESKHAND_SLACK_API_URL": self.access.api_url,
        }

    def list_calls(self, method):
        """Return the arguments of each call to `method`."""
        return [arguments for name, arguments in self.calls if name == method]

    async def wait_until(self, condition):
        """Return the first truthy result of `condition`, rechecked on each call, acknowledgement or connection."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not (result := condition()):
                await self._changed.wait()
        return result

    async def wait_for_connection(self):
        await self.wait_until(lambda: self.sockets)

    # Fault injection. A fault applies to the next `times` calls to `method`, after `skip` successful calls.

    def inject_rate_limit(self, method="chat.postMessage", *, seconds=1, times=1, skip=0):
        self._faults[method] += [None] * skip + [("rate_limit", seconds)] * times

    def inject_lost_response(self, method="chat.postMessage", *, times=1, skip=0):
        """Apply the call, then drop the connection before responding."""
        self._faults[method] += [None] * skip + [("lose_response", None)] * times

    def inject_error(self, method, error, *, times=1, skip=0):
        """Fail the call with `error`, a Slack error code or an HTTP status."""
        self._faults[method] += [None] * skip + [("fail", error)] * times

    def clear_faults(self):
        self._faults.clear()

    @asynccontextmanager
    async def stall_responses(self, method):
        """Delay the responses to `method` until the context exits."""
        self._release_events[method] = asyncio.Event()
        try:
            yield
        finally:
            self._release_events.pop(method).set()

    async def drop_socket(self):
        for transport in self._transports.values():
            transport.abort()
        await self.wait_until(lambda: not self.sockets)

    async def refresh_socket(self):
        """Send a disconnect warning, wait for a new socket and close the old one, as Slack does every few hours."""
        old_socket, opened_count = self.sockets[-1], self.opened_socket_count
        await old_socket.send_json({"type": "disconnect", "reason": "warning"})
        await self.wait_until(lambda: self.opened_socket_count > opened_count)
        await self.deliver_envelope("events_api", {"type": "event_callback", "event": {"type": "app_home_opened"}})
        await old_socket.close()

    @asynccontextmanager
    async def simulate_outage(self):
        """Make Slack unreachable for the bot. Messages posted meanwhile are available only through history."""
        self._is_down = True
        await self.drop_socket()
        try:
            yield
        finally:
            self._is_down = False

    def create_socket_url(self):
        self._tickets.add(ticket := self.generate_id("S"))
        return f"{self.url.replace('http', 'ws')}/socket/{ticket}"

    def push_envelope(self, kind, payload, **extra):
        """Send an envelope and return its id. If no socket is open it is dropped, as in Slack."""
        envelope = {"type": kind, "envelope_id": self.generate_id("E"), "payload": payload} | extra
        if self.sockets:
            self._send_tasks.add(task := asyncio.create_task(self._send_envelope(self.sockets[-1], envelope)))
            task.add_done_callback(self._send_tasks.discard)
        return envelope["envelope_id"]

    async def deliver_envelope(self, kind, payload, **extra):
        await self.wait_for_acknowledgements([self.push_envelope(kind, payload, **extra)])

    async def wait_for_acknowledgements(self, envelope_ids):
        """Wait until the envelopes are acknowledged or their socket is closed."""
        if self.sockets:
            socket = self.sockets[-1]
            await self.wait_until(lambda: self.acknowledged_ids.issuperset(envelope_ids) or socket not in self.sockets)

    def record_acknowledgement(self, envelope_id):
        self.acknowledged_ids.add(envelope_id)

    async def before_response(self, method, connection):
        """Run after a call has been applied and before its response is sent."""
        if release_event := self._release_events.get(method):
            await release_event.wait()

    async def _send_envelope(self, socket, envelope):
        with suppress(ConnectionError):
            await socket.send_json(envelope)

    def _notify_waiters(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def _handle_socket(self, request):
        if self._is_down or request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse(autoping=False, compress=False)
        await socket.prepare(request)
        self.sockets.append(socket)
        self._transports[socket] = request.transport
        self.opened_socket_count += 1
        self._notify_waiters()
        try:
            await self._send_envelope(socket, {"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self.record_acknowledgement(frame.json()["envelope_id"])
                    self._notify_waiters()
                elif frame.type is WSMsgType.PING and self.answers_pings:
                    await socket.pong(frame.data)
        finally:
            self.sockets.remove(socket)
            del self._transports[socket]
            self._notify_waiters()
        return socket

    async def _handle_api_call(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        arguments = {**request.query, **body}
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or arguments.pop("token", "")
        self.calls.append((method, arguments))
        self._notify_waiters()
        if self._is_down:
            return web.Response(status=503)
        fault = self._faults[method].popleft() if self._faults[method] else None
        match fault:
            case ("rate_limit", seconds):
                rejection = {"ok": False, "error": "ratelimited"}
                return web.json_response(rejection, status=429, headers={"Retry-After": str(seconds)})
            case ("fail", int(status)):
                return web.Response(status=status)
            case ("fail", code):
                return web.json_response({"ok": False, "error": code})
        try:
            self._authorize_call(method, token, arguments)
            validation.check_arguments(method, arguments)
            result = {"ok": True} | getattr(SlackApiMethods(self), method.replace(".", "_"))(**arguments)
        except FakeSlackError as rejection:
            result = {"ok": False, "error": rejection.code, "detail": rejection.detail}
        self._notify_waiters()
        response = web.json_response(result, headers={"X-OAuth-Scopes": ",".join(sorted(self.scopes))})
        await self.before_response(method, request.transport)
        if fault:
            request.transport.abort()
        return response

    def _authorize_call(self, method, token, arguments):
        if method not in self.methods:
            raise FakeSlackError("unknown_method")
        if token not in (BOT_TOKEN, APP_TOKEN):
            raise FakeSlackError("invalid_auth" if token else "not_authed")
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            raise FakeSlackError("not_allowed_token_type")
        channel = self.channels.get(arguments.get("channel"))
        prefixes = [validation.SCOPE_PREFIXES[channel.type]] if channel else validation.SCOPE_PREFIXES.values()
        if (scope := validation.METHODS[method].scope) and any(
            scope.replace("*", prefix) not in self.scopes for prefix in prefixes
        ):
            raise FakeSlackError("missing_scope")

    async def _handle_download(self, request):
        self.calls.append(("download", dict(request.headers)))
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        if location := self.file_redirects.get(request.match_info["id"]):
            raise web.HTTPFound(location)
        if request.match_info["id"] not in self.files:
            raise web.HTTPNotFound
        file, content = self.files[request.match_info["id"]]
        return web.Response(body=content, content_type=file["mimetype"])

    async def _handle_upload(self, request):
        file, _ = self.files[request.match_info["id"]]
        self.files[file["id"]] = file, await request.read()
        return web.Response(text="OK")
