"""Connection settings for one Slack workspace, validated on construction."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from channels.errors import ChannelError

SLACK_API_URL = "https://slack.com/api/"
BOT_TOKEN_HINT = "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) on the app's OAuth & Permissions page."
APP_TOKEN_HINT = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-…) with the connections:write scope, "
    "from the app's Basic Information page."
)
CHANNEL_ID_HINT = "Use the id, such as C0123ABCD, shown at the bottom of the channel's About tab."


@dataclass(frozen=True)
class SlackSettings:
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    api_url: str = SLACK_API_URL
    watched_channels: tuple[str, ...] = ()
    """Ids of the channels in which the bot answers without being mentioned."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"xoxb-[!-~]+", self.bot_token):
            raise ChannelError(f"The Slack bot token is missing or has the wrong format. {BOT_TOKEN_HINT}")
        if not re.fullmatch(r"xapp-[!-~]+", self.app_token):
            raise ChannelError(f"The Slack app token is missing or has the wrong format. {APP_TOKEN_HINT}")
        if not self._is_api_url_valid():
            raise ChannelError(
                f"DESKHAND_SLACK_API_URL must be an https URL such as {SLACK_API_URL}. "
                "Plain http is for a loopback address only."
            )
        for channel in self.watched_channels:
            if not is_channel_id(channel):
                raise ChannelError(
                    f"watched_channels contains {channel!r}, which is not a channel id. {CHANNEL_ID_HINT}"
                )

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.api_url).hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def _is_api_url_valid(self) -> bool:
        try:
            url = urlsplit(self.api_url)
            if not url.hostname or url.port == 0 or url.username or url.query or url.fragment:
                return False
        except ValueError:
            return False
        return url.scheme == "https" or (url.scheme == "http" and self.is_loopback)


def is_channel_id(text: str) -> bool:
    return re.fullmatch(r"[CDG][A-Z0-9_]+", text) is not None


def is_user_id(text: str) -> bool:
    return re.fullmatch(r"[UW][A-Z0-9_]{2,}", text) is not None
