from dataclasses import dataclass

from routing.request import Caller


@dataclass(frozen=True, slots=True)
class AccessContext:
    caller: Caller
    visibility: str = ""
    """Identifies the readers of a message. It is used as context only where the visibility is equal."""

    @property
    def is_private(self) -> bool:
        return ":" in self.visibility
