"""Cached lookups of Slack users, team membership, and whether external users can read a channel."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Set

from async_lru import alru_cache

from channels.errors import ChannelError, RetryableError
from channels.messages import Person
from channels.slack.api import SlackRejectionError, SlackWebApi
from channels.slack.events import is_direct_channel
from channels.slack.wire import (
    SYSTEM_USER_IDS,
    ConversationInfoResponse,
    SlackMemberPage,
    SlackUser,
    SlackUserPage,
    UserInfoResponse,
)

log = logging.getLogger(__name__)

CHANNEL_CACHE_TTL_SECONDS = 60
USER_CACHE_TTL_SECONDS = 300
MAX_USER_LOOKUPS = 25
"""Slack allows about 100 `users.info` calls a minute, so larger channels are checked against `users.list`."""
MAX_USER_REFRESHES_PER_MINUTE = 50
"""The share of that limit for the checks before sending. The rest is left for incoming posts."""
MAX_LISTED_USERS = 10_000
_MAX_CHECK_ATTEMPTS = 3


class SlackDirectory:
    def __init__(self, api: SlackWebApi) -> None:
        self._api = api
        self._cache_version = 0
        self._channel_versions: Counter[str] = Counter()
        self._refresh_times: deque[float] = deque()
        self._get_user = alru_cache(maxsize=4096, ttl=USER_CACHE_TTL_SECONDS)(self._fetch_user)
        self._get_readers = alru_cache(maxsize=256, ttl=CHANNEL_CACHE_TTL_SECONDS)(self._fetch_readers)
        self._get_team_member_ids = alru_cache(maxsize=1, ttl=USER_CACHE_TTL_SECONDS)(self._fetch_team_member_ids)

    async def get_user_name(self, user_id: str) -> str:
        """Return the name of `user_id`, or an empty string if the lookup fails."""
        try:
            return (await self._get_user(user_id)).full_name
        except ChannelError:
            return ""

    async def get_team_member(self, user_id: str) -> Person | None:
        try:
            identity, user = await self._api.get_identity(), await self._get_user(user_id)
        except ChannelError as error:
            log.warning("Lookup of Slack user %s failed; treating the user as external: %s", user_id, error)
            return None
        if user.deleted or user.is_bot or user_id in SYSTEM_USER_IDS or not user.is_full_member_of(identity.team_id):
            return None
        return Person(id=user_id, name=user.full_name, verified=True)

    async def has_external_sender_or_readers(self, channel: str, sender_id: str | None) -> bool:
        """Return True unless Slack confirms that `sender_id` and every reader of `channel` are team members.

        The result can come from the cache.
        """

        async def check_cached_readers() -> bool:
            if sender_id and await self._has_external_user({sender_id}):
                return True
            return await self._has_external_reader(await self._get_readers(channel))

        try:
            return await self._repeat_until_stable(channel, check_cached_readers)
        except ChannelError as error:
            log.warning("Lookup of Slack channel %s failed; treating its readers as external: %s", channel, error)
            return True

    async def has_external_readers(self, channel: str) -> bool:
        """Ask Slack whether an external user can read `channel` now. Raise ChannelError if the lookup fails.

        Events cannot keep a cache current: they are lost in an outage, and only one process receives them.
        """

        async def check_current_readers() -> bool:
            readers = await self._fetch_readers(channel)
            self._expire_users(readers or frozenset())
            return await self._has_external_reader(readers)

        if is_external := await self._repeat_until_stable(channel, check_current_readers):
            self._get_readers.cache_invalidate(channel)
        return is_external

    def invalidate_channel(self, channel: str) -> None:
        self._channel_versions[channel] += 1
        self._get_readers.cache_invalidate(channel)

    def invalidate_user(self, user: SlackUser, team_id: str) -> None:
        self._get_user.cache_invalidate(user.id)
        # Every status update triggers this, and `users.list` is expensive, so it is invalidated only if necessary.
        if not user.is_full_member_of(team_id):
            self._cache_version += 1
            self._get_team_member_ids.cache_clear()

    def clear_caches(self) -> None:
        self._cache_version += 1
        self._get_user.cache_clear()
        self._get_readers.cache_clear()
        self._get_team_member_ids.cache_clear()

    async def _repeat_until_stable(self, channel: str, check: Callable[[], Awaitable[bool]]) -> bool:
        """Return the result of `check`. A False is confirmed again if a guest may have joined while it ran."""
        for _ in range(_MAX_CHECK_ATTEMPTS):
            versions = self._cache_version, self._channel_versions[channel]
            if await check():
                return True
            if versions == (self._cache_version, self._channel_versions[channel]):
                return False
        raise RetryableError(f"The members of Slack channel {channel} changed during each lookup.")

    def _expire_users(self, user_ids: frozenset[str]) -> None:
        """Drop `user_ids` from the cache, unless that would exceed `MAX_USER_REFRESHES_PER_MINUTE`."""
        current_time = time.monotonic()
        while self._refresh_times and current_time - self._refresh_times[0] > 60:
            self._refresh_times.popleft()
        if len(user_ids) <= min(MAX_USER_LOOKUPS, MAX_USER_REFRESHES_PER_MINUTE - len(self._refresh_times)):
            self._refresh_times += [current_time] * len(user_ids)
            for user_id in user_ids:
                self._get_user.cache_invalidate(user_id)

    async def _has_external_reader(self, readers: frozenset[str] | None) -> bool:
        if readers is None:
            return True
        if len(readers) > MAX_USER_LOOKUPS:
            readers -= await self._get_team_member_ids()
        return len(readers) > MAX_USER_LOOKUPS or await self._has_external_user(readers)

    async def _has_external_user(self, user_ids: Set[str]) -> bool:
        identity = await self._api.get_identity()
        users = await asyncio.gather(*map(self._get_user, user_ids))
        return any(not user.is_full_member_of(identity.team_id) for user in users)

    async def _fetch_user(self, user_id: str) -> SlackUser:
        return (await self._api.call_method("users.info", UserInfoResponse, user=user_id)).user

    async def _fetch_readers(self, channel: str) -> frozenset[str] | None:
        """Return the members besides this bot, or None if `channel` is shared or too large to check."""
        info = (await self._api.call_method("conversations.info", ConversationInfoResponse, channel=channel)).channel
        if info.is_shared_in_any_way:
            return None
        members = {info.user} if info.user else set()
        if not is_direct_channel(channel):
            try:
                async for page in self._api.iter_pages("conversations.members", SlackMemberPage, channel=channel):
                    members.update(page.members)
                    if len(members) > MAX_LISTED_USERS:
                        return None
            except SlackRejectionError as error:
                if error.code != "unknown_method":  # Without this method, only the sender and the sharing flags apply.
                    raise
        return frozenset(members) - SYSTEM_USER_IDS - {(await self._api.get_identity()).user_id}

    async def _fetch_team_member_ids(self) -> frozenset[str]:
        """Return the full members among the first `MAX_LISTED_USERS` users. Others are looked up individually."""
        identity = await self._api.get_identity()
        member_ids: set[str] = set()
        user_count = 0
        async for page in self._api.iter_pages("users.list", SlackUserPage):
            member_ids.update(user.id for user in page.members if user.is_full_member_of(identity.team_id))
            if (user_count := user_count + len(page.members)) >= MAX_LISTED_USERS:
                break
        return frozenset(member_ids)
