"""Tools implemented as HTTP endpoints."""

from collections.abc import Callable
from urllib.parse import quote

import aiohttp
from pydantic import JsonValue

from routing.tools.config import HttpToolConfig
from routing.tools.environment import expand_mapping, expand_variables
from routing.tools.errors import InvalidToolCallError, NeedsPerson, NothingToDo, ToolUnreachableError
from routing.tools.parameters import PLACEHOLDER_PATTERN, JsonObject, build_object_schema, to_canonical_json
from routing.tools.results import MAX_RESPONSE_BYTES, parse_remote_result
from routing.tools.tool import Tool, ToolInvocation, ToolOutput

_PERMISSION_OR_QUOTA_STATUSES = (401, 402, 403, 429)


class HttpTool(Tool):
    def __init__(self, name: str, endpoint: HttpToolConfig, get_session: Callable[[], aiohttp.ClientSession]) -> None:
        writes = endpoint.writes or (endpoint.method != "GET" and not endpoint.read_only)
        deletes = endpoint.deletes or endpoint.method == "DELETE"
        super().__init__(
            name,
            endpoint.description,
            build_object_schema(endpoint.parameters),
            endpoint.model_copy(update={"writes": writes, "deletes": deletes}),
            is_caller_scoped=bool(endpoint.caller_argument),
            is_idempotent=bool(endpoint.idempotency_header),
        )
        self._endpoint = endpoint
        self._get_session = get_session
        self._url = expand_variables(f"tools.{name}.url", endpoint.url)
        self._headers = expand_mapping(f"tools.{name}.headers", endpoint.headers)

    def validate_arguments(self, raw_arguments: JsonObject) -> JsonObject:
        arguments = super().validate_arguments(raw_arguments)
        for name in PLACEHOLDER_PATTERN.findall(self._url):
            # Prevent path traversal, including on a server that decodes slashes before routing.
            if name in arguments and {"", ".", ".."} & set(
                _format_value(arguments[name]).replace("\\", "/").split("/")
            ):
                raise InvalidToolCallError(f"Invalid arguments. {name}: it cannot be empty, or a relative path.")
        return arguments

    async def execute_call(self, call: ToolInvocation) -> ToolOutput:
        status, body = await self._send_request(call)
        if status in _PERMISSION_OR_QUOTA_STATUSES:
            raise NeedsPerson(f"{self.name} got HTTP {status}. Check its credentials and quota.")
        if status == 304 or (status == 404 and not self.traits.has_side_effects):
            raise NothingToDo
        if 400 <= status < 500 and status != 408:
            raise InvalidToolCallError(f"HTTP {status}: {body}")
        if status >= 300:
            raise ConnectionError(f"HTTP {status}: {body[:500]}")
        return ToolOutput(parse_remote_result(body, self.traits.has_side_effects))

    async def _send_request(self, call: ToolInvocation) -> tuple[int, str]:
        endpoint, values, headers = self._endpoint, dict(call.arguments), dict(self._headers)
        if endpoint.caller_argument:
            values[endpoint.caller_argument] = call.caller.identity
        if endpoint.idempotency_header and call.idempotency_key:
            headers[endpoint.idempotency_header] = call.idempotency_key
        url = PLACEHOLDER_PATTERN.sub(lambda match: quote(_format_value(values[match[1]]), safe=""), self._url)
        remaining_values = {name: value for name, value in values.items() if f"{{{name}}}" not in self._url}
        uses_query = endpoint.method in ("GET", "DELETE")
        async with self._get_session().request(
            endpoint.method,
            url,
            params=_encode_query(remaining_values) if uses_query else None,
            json=None if uses_query else remaining_values,
            headers=headers,
            middlewares=(_prevent_retries,),
            allow_redirects=False,  # the headers hold credentials
        ) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise ConnectionError(f"The response is larger than {MAX_RESPONSE_BYTES:,} bytes.")
            return response.status, body.decode(response.charset or "utf-8", errors="replace")


async def _prevent_retries(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Convert the exceptions after which aiohttp would silently retry a PUT or DELETE to ones that it propagates."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError as error:
        raise ToolUnreachableError(f"{error.host}:{error.port} cannot be reached.") from error
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
        raise aiohttp.ClientConnectionError(f"The connection was lost: {error}") from error


def _encode_query(values: JsonObject) -> list[tuple[str, str]]:
    value_lists = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    return [(name, _format_value(item)) for name, value in value_lists.items() for item in value]


def _format_value(value: JsonValue) -> str:
    return value if isinstance(value, str) else to_canonical_json(value)
