"""The `[web]` section of deskhand.toml."""

from pydantic import Field, PositiveInt

from routing.tools.parameters import ConfigSection


class WebConfig(ConfigSection):
    assistant: str = "default"
    form: bool = False
    form_title: str = Field(default="Contact us", min_length=1, max_length=200)
    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#<>]+$")
    """The base URL for customers, if it differs from DESKHAND_PUBLIC_URL."""
    posts_per_client_hour: PositiveInt = 20
    posts_per_hour: PositiveInt = 500
    api_requests_per_minute: PositiveInt = 600
    """The rate limit of each API token, in each process."""
