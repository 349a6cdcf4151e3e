"""Tools implemented as Python functions."""

import asyncio
import importlib
import inspect
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType, NoneType
from typing import get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from routing.errors import RoutingError
from routing.request import Caller
from routing.tools.define import DECLARATION_ATTRIBUTE, IdempotencyKey, ToolDeclaration, ToolHook
from routing.tools.errors import InvalidToolCallError, Refused
from routing.tools.parameters import JsonObject, get_properties, to_canonical_json
from routing.tools.tool import Tool, ToolInvocation, ToolOutput

_STRICT_CONFIG = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, protected_namespaces=())


def load_function_tools(config_key: str, source: str, directory: Path) -> list[Tool]:
    try:
        module = _import_file(directory / source) if source.endswith(".py") else importlib.import_module(source)
        functions = dict.fromkeys(member for member in vars(module).values() if _is_tool(member))
        tools: list[Tool] = [FunctionTool(function) for function in functions]
    except Exception as error:  # importing runs the user's code
        cause = str(error) if isinstance(error, RoutingError) else f"{type(error).__name__}: {error}"
        raise RoutingError(f"{config_key}: {source} cannot be loaded. {cause}") from error
    if not tools:
        raise RoutingError(f"{config_key}: {source} has no tools. Mark each function with routing.tools.define.tool.")
    return tools


def _is_tool(candidate: object) -> bool:
    return callable(candidate) and isinstance(getattr(candidate, DECLARATION_ATTRIBUTE, None), ToolDeclaration)


def _import_file(path: Path) -> ModuleType:
    """Import `path` in a uniquely named package for its directory, so that relative imports work without collisions."""
    if not path.is_file():
        raise RoutingError(f"There is no file {path}. Paths are relative to deskhand.toml.")
    package = ModuleType(f"deskhand_tools_{uuid.uuid4().hex}")
    package.__path__ = [str(path.resolve().parent)]
    sys.modules[package.__name__] = package
    return importlib.import_module(f"{package.__name__}.{path.stem}")


class _UntitledSchemaGenerator(GenerateJsonSchema):
    """Omits field titles, which repeat the field names and cost tokens in every prompt."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class FunctionTool(Tool):
    def __init__(self, function: ToolHook) -> None:
        self._function = function
        self._declaration: ToolDeclaration = getattr(function, DECLARATION_ATTRIBUTE)
        declaration = self._declaration
        type_hints = get_type_hints(function, include_extras=True)
        _validate_function(function, declaration, type_hints)
        self._caller_parameters = [name for name, annotation in type_hints.items() if annotation is Caller]
        self._key_parameters = [name for name, annotation in type_hints.items() if annotation is IdempotencyKey]
        self._arguments_model = _build_arguments_model(function, type_hints)
        schema = self._arguments_model.model_json_schema(schema_generator=_UntitledSchemaGenerator)
        del schema["title"]
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        for parameter in docstring.params:
            if isinstance(property_schema := get_properties(schema).get(parameter.arg_name), dict):
                property_schema["description"] = parameter.description
        # A completed write fails its own preconditions, so only `previous_result_hook` can detect a retry.
        can_detect_repeat = bool(declaration.previous_result_hook) or not (
            declaration.check_hook or declaration.owner_hook
        )
        super().__init__(
            function.__name__,
            " ".join((docstring.description or "").split()),
            schema,
            declaration.traits,
            is_caller_scoped=bool(
                declaration.owner_hook or (self._caller_parameters and not declaration.traits.public)
            ),
            is_idempotent=bool(self._key_parameters) and can_detect_repeat,
        )

    def validate_arguments(self, raw_arguments: JsonObject) -> JsonObject:
        return self._parse_typed_arguments(raw_arguments).model_dump(mode="json")

    async def check_preconditions(self, call: ToolInvocation) -> None:
        if self._declaration.owner_hook:
            owner = await self._call_function(self._declaration.owner_hook, call)
            is_owner = isinstance(owner, str) and owner.lower() == (call.caller.identity or "").lower()
            if owner is None or not (is_owner or call.can_access_all_records):
                # Use one message for both cases, so that callers cannot enumerate records.
                raise Refused("No such record was found for this account.")
        if self._declaration.check_hook and await self._call_function(self._declaration.check_hook, call) is False:
            raise Refused("A condition for this is not met.")

    async def count_records(self, call: ToolInvocation) -> int:
        if self._declaration.count_hook:
            return int(str(await self._call_function(self._declaration.count_hook, call)))
        return await super().count_records(call)

    async def get_previous_result(self, call: ToolInvocation) -> ToolOutput | None:
        hook = self._declaration.previous_result_hook
        result = await self._call_function(hook, call) if hook else None
        return None if result is None else _to_tool_output(result)

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        return _to_tool_output(await self._call_function(self._function, call))

    def _parse_typed_arguments(self, raw_arguments: JsonObject) -> BaseModel:
        try:
            return self._arguments_model.model_validate_json(to_canonical_json(raw_arguments))
        except ValidationError as error:
            errors = (f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
            raise InvalidToolCallError(f"Invalid arguments. {'; '.join(errors)}") from None

    async def _call_function(self, function: ToolHook, call: ToolInvocation) -> object:
        values = dict(self._parse_typed_arguments(call.arguments))
        values |= dict.fromkeys(self._caller_parameters, call.caller)
        values |= dict.fromkeys(self._key_parameters, call.idempotency_key)
        keyword_arguments = {name: values[name] for name in inspect.signature(function).parameters}
        if inspect.iscoroutinefunction(function):
            return await function(**keyword_arguments)
        result = await asyncio.to_thread(function, **keyword_arguments)
        return await result if inspect.isawaitable(result) else result


def _to_tool_output(result: object) -> ToolOutput:
    return ToolOutput(to_jsonable_python(result, exclude_none=True, fallback=str))


def _validate_function(function: ToolHook, declaration: ToolDeclaration, type_hints: Mapping[str, object]) -> None:
    name, parameters = function.__name__, inspect.signature(function).parameters
    if not inspect.getdoc(function):
        raise RoutingError(f"{name} needs a docstring, which tells the model when to use it.")
    for parameter in parameters.values():
        if parameter.name not in type_hints or parameter.kind not in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.KEYWORD_ONLY,
        ):
            raise RoutingError(f"{name}: make {parameter.name!r} a named parameter with a type annotation.")
    if declaration.traits.has_side_effects and type_hints.get("return", NoneType) is NoneType:
        raise RoutingError(f"{name} writes, so it must return what it changed. Give it a return type other than None.")
    hooks = (declaration.owner_hook, declaration.check_hook, declaration.count_hook, declaration.previous_result_hook)
    for hook in filter(None, hooks):
        for unknown_name in inspect.signature(hook).parameters.keys() - parameters.keys():
            raise RoutingError(
                f"{name} has no parameter {unknown_name!r}, which one of its hooks takes. Use the same names."
            )


def _build_arguments_model(function: ToolHook, type_hints: Mapping[str, object]) -> type[BaseModel]:
    fields = {
        name: (type_hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if type_hints[name] not in (Caller, IdempotencyKey)
    }
    return create_model(function.__name__, __config__=_STRICT_CONFIG, **fields)  # type: ignore[call-overload, no-any-return]
