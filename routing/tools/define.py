"""The public API for defining Python tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NewType, overload

from routing.request import Caller
from routing.tools.config import ToolTraits
from routing.tools.errors import NeedsPerson, NothingToDo, Refused

__all__ = ["Caller", "IdempotencyKey", "NeedsPerson", "NothingToDo", "Refused", "tool"]

IdempotencyKey = NewType("IdempotencyKey", str)
"""A key that is identical for every attempt at one approved write."""

ToolHook = Callable[..., object]
"""A function, sync or async, that takes any of the tool's parameters by name."""

DECLARATION_ATTRIBUTE = "__deskhand_tool__"


@dataclass(frozen=True, slots=True)
class ToolDeclaration:
    traits: ToolTraits
    owner_hook: ToolHook | None
    check_hook: ToolHook | None
    count_hook: ToolHook | None
    previous_result_hook: ToolHook | None


@overload
def tool[**P, R](function: Callable[P, R], /) -> Callable[P, R]: ...


@overload
def tool[**P, R](
    *,
    writes: bool = ...,
    deletes: bool = ...,
    moves_money: bool = ...,
    bulk_export: bool = ...,
    public: bool = ...,
    most_records: int = ...,
    alternative: str = ...,
    label: str = ...,
    examples: Sequence[str] = ...,
    seconds: float = ...,
    owner: ToolHook = ...,
    check: ToolHook = ...,
    count: ToolHook = ...,
    earlier: ToolHook = ...,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...


def tool[**P, R](
    function: Callable[P, R] | None = None,
    /,
    *,
    owner: ToolHook | None = None,
    check: ToolHook | None = None,
    count: ToolHook | None = None,
    earlier: ToolHook | None = None,
    **traits: object,
) -> Callable[P, R] | Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare a function with type annotations and a docstring as a tool. It remains directly callable.

    Args:
        owner: Returns the identity that the record belongs to, or None if there is no such record.
        check: Raises `Refused` or `NothingToDo`. It runs before approval is requested, and again before the write.
        count: Returns the number of records that the call affects, if its list arguments do not indicate that.
        earlier: Returns the result of a write that already ran with this idempotency key, or None.
    """
    declaration = ToolDeclaration(ToolTraits.model_validate(traits), owner, check, count, earlier)

    def attach_declaration(function: Callable[P, R]) -> Callable[P, R]:
        setattr(function, DECLARATION_ATTRIBUTE, declaration)
        return function

    return attach_declaration(function) if function else attach_declaration
