"""The `[drafts]` section of deskhand.toml."""

from pydantic import Field, field_validator

from bot.config.desk import CategoryName
from channels.messages import Destination, get_channel_capabilities
from channels.slack.settings import is_channel_id
from routing.tools.parameters import ConfigSection


class DraftsConfig(ConfigSection):
    channels: tuple[str, ...] = ()
    categories: tuple[CategoryName, ...] = ()
    expire_hours: float = Field(default=24, gt=0, le=10_000)

    @field_validator("channels")
    @classmethod
    def _validate_channels(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        channel_names = get_channel_capabilities()
        for name in names:
            if not (name in channel_names or is_channel_id(name)):
                choices = ", ".join(f'"{channel_name}"' for channel_name in channel_names)
                raise ValueError(f"{name!r} must be {choices} or a Slack channel id, such as C0123ABCD")
        return names

    def requires_draft(self, destination: Destination, *categories: str) -> bool:
        names = {destination.channel, destination.room_id}
        return not (names.isdisjoint(self.channels) and set(categories).isdisjoint(self.categories))
