"""Receives Slack events. It commits before it acknowledges, and holds the cursor until a backfill completes."""

import asyncio
import logging
import re
import time
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from pydantic import ValidationError
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_bolt.request.async_request import AsyncBoltRequest

from channels.messages import ActionEvent, EditEvent, Message
from channels.protocol import CursorUpdate, EventSink, build_initial_cursor_name
from channels.slack.api import SlackWebApi, sdk_log
from channels.slack.backfill import BackfillWindow, SlackBackfill
from channels.slack.connection import JsonObject, SocketModeConnection
from channels.slack.directory import SlackDirectory
from channels.slack.events import parse_block_actions, parse_post_event, parse_view_submission
from channels.slack.wire import BotIdentity, SlackInteraction, SlackPostEvent, SlackViewSubmission, UserInfoResponse

log = logging.getLogger(__name__)

POST_EVENTS = ("message", "app_mention")
MEMBERSHIP_EVENTS = ("member_joined_channel", "member_left_channel", "channel_shared", "channel_unshared")
USER_EVENT = "user_change"

BACKFILL_WAIT_SECONDS = 1.5
"""The maximum time that live posts wait for the backfill. Slack requires an acknowledgement within 3 seconds."""


@dataclass(slots=True)
class _SlackEventBatch:
    """The events from one batch of envelopes, committed in one transaction."""

    events: list[Message | EditEvent | ActionEvent] = field(default_factory=list)
    newest_post_ts: Decimal | None = None


class SlackListener:
    def __init__(self, api: SlackWebApi, directory: SlackDirectory, inbox: EventSink, identity: BotIdentity) -> None:
        self._api = api
        self._directory = directory
        self._inbox = inbox
        self._identity = identity
        self._app = self._create_bolt_app()
        self._first_start_ts = Decimal(f"{time.time():.6f}")
        self._last_read_ts: Decimal | None = None
        self._is_first_start = False
        self._needs_backfill = True
        self._backfill: SlackBackfill | None = None
        self._backfill_task: asyncio.Task[None] | None = None
        self._backfill_wait_deadline = 0.0

    async def listen_forever(self, connection: SocketModeConnection) -> None:
        stored_first_start = await self._inbox.get_cursor_position(self._build_cursor_name("first-start"))
        if stored_first_start is None and (
            initial_time := await self._inbox.get_cursor_position(build_initial_cursor_name("slack"))
        ):
            stored_first_start = f"{datetime.fromisoformat(initial_time).timestamp():.6f}"
            await self._inbox.receive_events(
                [], CursorUpdate(name=self._build_cursor_name("first-start"), position=stored_first_start)
            )
        stored_last_read = await self._inbox.get_cursor_position(self._build_cursor_name("last-read"))
        self._is_first_start = stored_first_start is None
        self._first_start_ts = Decimal(stored_first_start) if stored_first_start else self._first_start_ts
        self._last_read_ts = Decimal(stored_last_read) if stored_last_read else None
        try:
            await connection.receive_forever(
                self._dispatch_payloads, on_connect=self._on_connect, on_disconnect=self._on_disconnect
            )
        finally:
            self._on_disconnect()
            if self._backfill_task:
                await asyncio.wait([self._backfill_task])

    def _create_bolt_app(self) -> AsyncApp:
        # Bolt's default authorization would call auth.test before the first commit.
        async def authorize_request() -> AuthorizeResult:
            return AuthorizeResult(
                enterprise_id=None, team_id=self._identity.team_id, bot_user_id=self._identity.user_id
            )

        app = AsyncApp(
            name="deskhand",
            client=self._api.client,
            authorize=authorize_request,
            process_before_response=True,  # By default Bolt acknowledges first, and a crash loses the message.
            ignoring_self_events_enabled=False,  # The bot's own join event must invalidate the channel cache.
            logger=sdk_log,
        )
        app.error(self._on_storage_error)
        for event_type in POST_EVENTS:
            app.event(event_type)(self._on_post)
        for event_type in MEMBERSHIP_EVENTS:
            app.event(event_type)(self._on_membership_change)
        app.event(USER_EVENT)(self._on_user_change)
        app.action({"type": "block_actions", "action_id": re.compile("")})(self._on_block_action)
        app.view(re.compile(""))(self._on_submission)
        return app

    async def _dispatch_payloads(self, payloads: list[JsonObject]) -> list[bool]:
        batch = _SlackEventBatch()
        ack_flags = [await self._handle_payload(payload, batch) for payload in payloads]
        try:
            await self._commit_events(batch.events, None if self._needs_backfill else batch.newest_post_ts)
        except Exception as error:
            await self._on_storage_error(error)
            return [False] * len(payloads)
        return ack_flags

    async def _on_storage_error(self, error: Exception) -> None:
        # A database error's message may contain the message text, so only its type is logged.
        log.error("A Slack event was not stored (%s) and is left unacknowledged.", type(error).__name__)
        # Slack may stop redelivering the event, so it is also backfilled from history.
        self._on_disconnect()
        self._start_backfill()

    async def _handle_payload(self, payload: JsonObject, batch: _SlackEventBatch) -> bool:
        try:
            request = AsyncBoltRequest(mode="socket_mode", body=payload, context={"batch": batch})
            response = await self._app.async_dispatch(request)
        except Exception as error:
            log.warning("Bolt cannot parse a Slack payload (%s).", type(error).__name__)
            return True
        # Bolt's own adapter leaves an event with no listener (404) unacknowledged, and Slack counts that as a failure.
        return response.status < 500

    async def _on_post(self, event: JsonObject, body: JsonObject, batch: _SlackEventBatch) -> None:
        try:
            post = SlackPostEvent.model_validate(event)
        except ValidationError:
            log.warning("Ignoring a Slack post without a valid channel or timestamp.")
            return
        if body.get("is_ext_shared_channel"):
            await self._on_membership_change(event)
        if not (events := parse_post_event(post, self._identity)):
            return
        if self._backfill_task and (wait_seconds := self._backfill_wait_deadline - time.monotonic()) > 0:
            await asyncio.wait([self._backfill_task], timeout=wait_seconds)
        if self._backfill:
            await self._backfill.backfill_thread(post)
        batch.events += events
        batch.newest_post_ts = max(batch.newest_post_ts or Decimal(0), Decimal(post.ts))

    async def _on_block_action(self, body: JsonObject, ack: AsyncAck, batch: _SlackEventBatch) -> None:
        try:
            action_events = parse_block_actions(SlackInteraction.model_validate(body), self._identity)
        except ValidationError:
            log.warning("Cannot parse a Slack block action.")
        else:
            batch.events += action_events
        await ack()

    async def _on_submission(self, body: JsonObject, ack: AsyncAck, batch: _SlackEventBatch) -> None:
        try:
            action_event = parse_view_submission(SlackViewSubmission.model_validate(body), self._identity)
        except ValidationError:  # Without an acknowledgement, the dialog stays open and keeps its text.
            log.warning("Cannot parse a Slack view submission.")
            raise
        batch.events.append(action_event)
        await ack()

    async def _on_membership_change(self, event: JsonObject) -> None:
        self._directory.invalidate_channel(str(event.get("channel")))

    async def _on_user_change(self, event: JsonObject) -> None:
        try:
            self._directory.invalidate_user(UserInfoResponse.model_validate(event).user, self._identity.team_id)
        except ValidationError:
            self._directory.clear_caches()

    async def _commit_events(self, events: list[Message | EditEvent | ActionEvent], cursor_ts: Decimal | None) -> None:
        if cursor_ts is None or (self._last_read_ts is not None and cursor_ts <= self._last_read_ts):
            if events:
                await self._inbox.receive_events(events)
            return
        await self._inbox.receive_events(
            events, CursorUpdate(name=self._build_cursor_name("last-read"), position=f"{cursor_ts:f}")
        )
        self._last_read_ts = cursor_ts

    async def _on_connect(self) -> None:
        self._directory.clear_caches()  # Membership events may have been missed while disconnected.
        if self._is_first_start:
            await self._inbox.receive_events(
                [], CursorUpdate(name=self._build_cursor_name("first-start"), position=str(self._first_start_ts))
            )
            self._is_first_start = self._needs_backfill = False
        else:
            self._backfill_wait_deadline = time.monotonic() + BACKFILL_WAIT_SECONDS
            self._start_backfill()

    def _on_disconnect(self) -> None:
        self._needs_backfill = True
        self._directory.clear_caches()
        if self._backfill_task:
            self._backfill_task.cancel()

    def _start_backfill(self) -> None:
        window = BackfillWindow(
            first_start_ts=self._first_start_ts, last_read_ts=self._last_read_ts or self._first_start_ts
        )
        self._backfill = SlackBackfill(self._api, self._inbox, self._identity, window)
        self._backfill_task = asyncio.create_task(self._run_backfill(self._backfill, window))

    async def _run_backfill(self, backfill: SlackBackfill, window: BackfillWindow) -> None:
        newest_ts = await backfill.run_until_complete()
        self._needs_backfill, self._backfill = False, None
        if newest_ts > window.last_read_ts:
            try:
                await self._commit_events([], newest_ts)
            except Exception as error:  # The next event advances the cursor.
                log.warning("The Slack cursor was not stored (%s).", type(error).__name__)

    def _build_cursor_name(self, suffix: str) -> str:
        return f"slack:{self._identity.team_id}:{suffix}"
