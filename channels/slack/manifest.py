"""The Slack app manifest. Each team creates its own app, because Slack throttles history for distributed apps."""

import json

from channels.errors import ChannelError

EVENTS = (
    "app_mention",
    "channel_shared",
    "channel_unshared",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "user_change",
)
SCOPES = frozenset(
    {"app_mentions:read", "chat:write", "files:read", "files:write", "reactions:write", "users:read"}
    | {
        f"{channel_type}:{permission}"
        for channel_type in ("channels", "groups", "im", "mpim")
        for permission in ("history", "read")
    }
)
MAX_APP_NAME_CHARACTERS = 35


def render_manifest(name: str = "Deskhand") -> str:
    """Return the manifest as JSON, for Slack's "Create New App", "From a manifest" page."""
    if not 0 < len(name.strip()) <= MAX_APP_NAME_CHARACTERS:
        raise ChannelError(f"The Slack app name ({name!r}) must have 1 to {MAX_APP_NAME_CHARACTERS} characters.")
    app = {
        "display_information": {"name": name, "description": "Answers support questions, or gets you a person."},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": name, "always_online": True},
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": EVENTS},
            "interactivity": {"is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }
    return json.dumps(app, indent=2, ensure_ascii=False) + "\n"
