"""Tools served over MCP. Import this module lazily, because the MCP SDK is slow to load."""

import asyncio
import base64
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError

from routing.errors import RoutingError
from routing.masking import mask_secrets
from routing.tools.config import McpServerConfig, McpToolTraits
from routing.tools.environment import expand_mapping, expand_variables
from routing.tools.errors import InvalidToolCallError, NeedsPerson, ToolUnreachableError
from routing.tools.input_schemas import apply_defaults, describe_alternatives, flatten_schema, remove_parameters
from routing.tools.parameters import JsonObject, find_schema_errors, get_properties
from routing.tools.results import format_json_value, parse_remote_result
from routing.tools.tool import Tool, ToolInvocation, ToolOutput

log = logging.getLogger(__name__)

_PERMISSION_OR_QUOTA_PATTERN = re.compile(
    r"permission denied|access denied|forbidden|unauthori[sz]ed|not authori[sz]ed|quota|rate.?limit", re.IGNORECASE
)
_TEXT_MIME_TYPE_PATTERN = re.compile(r"text/|application/(?:.+\+)?(?:json|xml|yaml)\b")


class McpConnection:
    """A session with one MCP server, which reconnects after the session is lost."""

    def __init__(self, name: str, server: McpServerConfig, directory: Path) -> None:
        self._config_key = f"mcp.{name}"
        self._server = server
        self._directory = directory
        self._command = [expand_variables(f"{self._config_key}.command", argument) for argument in server.command]
        self._env = expand_mapping(f"{self._config_key}.env", server.env)
        self._url = expand_variables(f"{self._config_key}.url", server.url or "")
        self._headers = expand_mapping(f"{self._config_key}.headers", server.headers)
        self._connect_lock = asyncio.Lock()
        self._client: Client | None = None
        self._session_task: asyncio.Task[None] | None = None

    async def list_tools(self) -> list[Tool]:
        try:
            client = await self._get_client()
            async with asyncio.timeout(self._server.seconds):
                pages = [await client.list_tools()]
                while pages[-1].next_cursor:
                    pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        except (ToolUnreachableError, MCPError, TimeoutError) as error:
            setting = "command" if self._command else "url and headers"
            raise RoutingError(
                f"{self._config_key}: {str(error) or 'Listing tools timed out.'} Check its {setting}."
            ) from error
        definitions = {definition.name: definition for page in pages for definition in page.tools}
        for name, traits in self._server.tools.items():
            if name not in definitions:
                raise RoutingError(f"{self._config_key}.tools.{name}: the server has only {', '.join(definitions)}.")
            for argument in filter(None, (traits.caller_argument, traits.key_argument)):
                if argument not in get_properties(
                    flatten_schema(remove_parameters(definitions[name].input_schema, ()))
                ):
                    raise RoutingError(f"{self._config_key}.tools.{name}: the tool has no argument {argument!r}.")
        return [McpTool(self, definition, self._server) for definition in definitions.values()]

    async def call_tool(self, name: str, arguments: JsonObject, *, can_reconnect: bool = True) -> types.CallToolResult:
        client = await self._get_client()
        try:
            return await client.call_tool(name, arguments)
        except MCPError as error:
            if error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise InvalidToolCallError(error.message) from error
            is_session_lost = isinstance(error, SessionNotFoundError)
            if client is self._client and (is_session_lost or error.code == types.CONNECTION_CLOSED):
                await self.close()
            if is_session_lost and can_reconnect:  # a restarted server rejected the call without executing it
                return await self.call_tool(name, arguments, can_reconnect=False)
            raise

    async def close(self) -> None:
        session_task, self._session_task, self._client = self._session_task, None, None
        if session_task:
            session_task.cancel()
            await asyncio.wait([session_task])

    async def _get_client(self) -> Client:
        async with self._connect_lock:
            if self._client and self._session_task and not self._session_task.done():
                return self._client
            await self.close()
            client_future: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
            self._session_task = asyncio.create_task(self._run_session(client_future))
            try:
                self._client = await asyncio.wait_for(client_future, self._server.seconds)
            except Exception as error:
                await self.close()
                raise ToolUnreachableError(f"The server cannot be reached ({_describe_error(error)}).") from error
            return self._client

    async def _run_session(self, client_future: asyncio.Future[Client]) -> None:
        """Keep the session open. The SDK must enter and exit it in one task, which it cancels on a transport error."""
        try:
            async with self._open_session() as client:
                client_future.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if client_future.done():
                log.warning("%s: the session ended (%s)", self._config_key, _describe_error(error))
            else:
                client_future.set_exception(error)

    @asynccontextmanager
    async def _open_session(self) -> AsyncIterator[Client]:
        if self._command:
            program, *arguments = self._command
            process = StdioServerParameters(command=program, args=arguments, env=self._env, cwd=self._directory)
            async with Client(process) as client:
                yield client
        else:
            async with (
                httpx2.AsyncClient(headers=self._headers, timeout=None) as http_client,
                Client(streamable_http_client(self._url, http_client=http_client)) as client,
            ):
                yield client


class McpTool(Tool):
    def __init__(self, connection: McpConnection, definition: types.Tool, server: McpServerConfig) -> None:
        self._declared_traits = declared_traits = server.tools.get(definition.name, McpToolTraits())
        # A server's hints may only make a tool more restricted.
        is_destructive = (
            bool(definition.annotations and definition.annotations.destructive_hint) and not declared_traits.read_only
        )
        self._input_schema = remove_parameters(
            definition.input_schema, {declared_traits.caller_argument, declared_traits.key_argument}
        )
        super().__init__(
            re.sub(r"[^A-Za-z0-9_-]", "_", server.prefix + definition.name)[:64],
            f"{definition.description or definition.name} {describe_alternatives(self._input_schema)}".rstrip(),
            flatten_schema(self._input_schema),
            declared_traits.model_copy(
                update={"writes": not declared_traits.read_only, "deletes": declared_traits.deletes or is_destructive}
            ),
            is_caller_scoped=bool(declared_traits.caller_argument),
            is_idempotent=bool(declared_traits.key_argument),
        )
        self._connection = connection
        self._remote_name = definition.name

    def validate_arguments(self, raw_arguments: JsonObject) -> JsonObject:
        # The flat schema rejects unknown parameters, among them `caller_argument`. The full one checks the branches.
        if errors := find_schema_errors(self.schema, raw_arguments) or find_schema_errors(
            self._input_schema, raw_arguments
        ):
            raise InvalidToolCallError(f"Invalid arguments. {errors}")
        return apply_defaults(self._input_schema, raw_arguments)

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        injected_arguments = {
            self._declared_traits.caller_argument: call.caller.identity,
            self._declared_traits.key_argument: call.idempotency_key,
        }
        arguments = call.arguments | {name: value for name, value in injected_arguments.items() if name}
        result = await self._connection.call_tool(self._remote_name, arguments)
        text = _read_result(result)
        if result.is_error:
            raise (
                NeedsPerson(f"{self.name}: {text[:300]}")
                if _PERMISSION_OR_QUOTA_PATTERN.search(text)
                else InvalidToolCallError(text)
            )
        return ToolOutput(parse_remote_result(text, self.traits.has_side_effects))


def _read_result(result: types.CallToolResult) -> str:
    parts = result.content
    if (structured_content := result.structured_content) is None or result.is_error:
        return "\n".join(map(_read_content, parts))
    # The SDK's servers wrap a non-object value in {"result": ...}.
    is_wrapped = isinstance(structured_content, dict) and structured_content.keys() == {"result"}
    value = structured_content["result"] if is_wrapped else structured_content
    # Text blocks repeat the structured content, but resources add to it. It stays JSON, so that fields can be hidden.
    if resources := [_read_content(part) for part in parts if isinstance(part, types.EmbeddedResource)]:
        values = [parse_remote_result(resource, is_write=False) for resource in resources]
        value = {"embedded_resources": values} | (value if isinstance(value, dict) else {"result": value})
    return format_json_value(value)


def _read_content(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            if _TEXT_MIME_TYPE_PATTERN.match(resource.mime_type or ""):
                return base64.b64decode(resource.blob).decode(errors="replace")
            return f"[Binary resource: {resource.uri}]"
        case types.ResourceLink():
            return f"[Resource {part.name}: {part.uri}]"
    return f"[Unreadable content of type {part.type}]"


def _describe_error(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return mask_secrets(str(error)) or type(error).__name__
