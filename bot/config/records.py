"""The `[records.NAME]` sections of deskhand.toml."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from routing.assistants.config import RoutingConfig
from routing.tools.parameters import ConfigSection

MAX_RECORD_FIELDS = 50
_NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,39}")
_RESERVED_FIELD_NAMES = (
    "id",
    "type",
    "state",
    "customer",
    "project",
    "conversation",
    "message",
    "source",
    "created",
    "doubts",
)

ChoiceName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class RecordField(ConfigSection):
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"
    description: str = ""
    required: bool = True
    identifier: bool = False
    """Whether the value identifies the record. An identifier must occur verbatim in the source."""
    enum: tuple[ChoiceName, ...] | None = Field(default=None, min_length=1)
    pattern: re.Pattern[str] | None = None
    minimum: float | None = None
    maximum: float | None = None

    @model_validator(mode="after")
    def _validate_constraints(self) -> Self:
        if self.type != "string" and (self.identifier or self.enum or self.pattern):
            raise ValueError(f"identifier, enum and pattern require type 'string', not {self.type!r}")
        if self.type not in ("integer", "number") and (self.minimum, self.maximum) != (None, None):
            raise ValueError(f"minimum and maximum require type 'integer' or 'number', not {self.type!r}")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError(f"minimum ({self.minimum}) must not exceed maximum ({self.maximum})")
        return self


class RecordType(ConfigSection):
    description: str = ""
    fields: dict[str, RecordField] = Field(min_length=1, max_length=MAX_RECORD_FIELDS)
    projects: tuple[ChoiceName, ...] = ()
    """Allowed project names. If empty, any project is allowed."""
    assistant: str = "default"
    """The assistant whose instructions, skills and strong model are used for extraction."""

    @field_validator("fields")
    @classmethod
    def _validate_field_names(cls, fields: dict[str, RecordField]) -> dict[str, RecordField]:
        for name in fields:
            if not _NAME_PATTERN.fullmatch(name):
                raise ValueError(f"{name!r} must be up to 40 lower-case letters, digits and _, starting with a letter")
            if name in _RESERVED_FIELD_NAMES:
                raise ValueError(f"field name {name!r} is reserved; choose another name")
        return fields

    @property
    def identifiers(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.identifier]


def iter_record_config_errors(record_types: Mapping[str, RecordType], routing_config: RoutingConfig) -> Iterator[str]:
    for name, record_type in record_types.items():
        if not _NAME_PATTERN.fullmatch(name):
            yield f"records.{name}: a type's name is up to 40 lower-case letters, digits and _, starting with a letter"
        if record_type.assistant not in routing_config.assistants:
            yield f"records.{name}.assistant: there is no assistant {record_type.assistant!r}"
