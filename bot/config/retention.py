"""The `[retention]` section of deskhand.toml. Data without a retention period is kept indefinitely."""

from typing import Annotated

from pydantic import Field

from routing.tools.parameters import ConfigSection

RetentionDays = Annotated[int, Field(ge=1, le=36_500, strict=True)]


class RetentionConfig(ConfigSection):
    conversation_days: RetentionDays | None = None
    filtered_days: RetentionDays | None = None
    """Defaults to `conversation_days`."""
    memory_days: RetentionDays | None = None
    record_days: RetentionDays | None = None
    audit_days: RetentionDays | None = None
    keep_published: bool = True
    """Whether a published FAQ entry or phrasing is kept when its conversation is deleted."""
