"""Input schemas and result contents that MCP allows."""

import base64
import json

import pytest
from mcp import types

from routing.execution_log import ExecutionLog
from routing.tools.config import McpServerConfig
from routing.tools.errors import InvalidToolCallError
from routing.tools.mcp_servers import McpTool
from routing.tools.tool import ToolInvocation
from tests.servers.tasks import ADA

SERVER = McpServerConfig.model_validate(
    {"command": ["unused"], "tools": {"find": {"read_only": True, "caller_argument": "owner"}}}
)
STRING = {"type": "string"}
BY_ID = {"properties": {"id": STRING, "owner": STRING}, "required": ["id", "owner"], "additionalProperties": False}
BY_QUERY = {
    "properties": {"query": STRING, "owner": STRING, "limit": {"type": "integer", "default": 5}},
    "required": ["query", "owner"],
    "additionalProperties": False,
}
UNIONS = [
    {"anyOf": [BY_ID, BY_QUERY]},
    {"oneOf": [{"$ref": "#/$defs/Id"}, {"$ref": "#/$defs/Query"}], "$defs": {"Id": BY_ID, "Query": BY_QUERY}},
    {"$ref": "#/definitions/Find", "definitions": {"Find": {"anyOf": [BY_ID, BY_QUERY]}}},
]


class StubMcpConnection:
    def __init__(self, result):
        self._result = result

    async def call_tool(self, name, arguments):
        return self._result


def create_tool(schema, result=None):
    return McpTool(StubMcpConnection(result), types.Tool(name="find", input_schema={"type": "object"} | schema), SERVER)


def build_embedded_resource(**fields):
    contents = types.TextResourceContents if "text" in fields else types.BlobResourceContents
    return types.EmbeddedResource(type="resource", resource=contents(uri="file:///a", **fields))


@pytest.mark.parametrize("schema", UNIONS)
def test_root_union_is_flattened_without_caller_argument(schema):
    parameters = create_tool(schema).spec.parameters

    assert (list(parameters["properties"]), parameters["required"]) == (["id", "query", "limit"], [])
    assert parameters.keys().isdisjoint({"anyOf", "oneOf", "allOf", "$ref"})


def test_description_lists_alternatives():
    assert create_tool(UNIONS[0]).description.endswith("(id) or (query).")


@pytest.mark.parametrize("schema", UNIONS)
def test_only_matching_branch_defaults_are_applied(schema):
    tool = create_tool(schema)

    assert tool.validate_arguments({"id": "7"}) == {"id": "7"}
    assert tool.validate_arguments({"query": "tent"}) == {"query": "tent", "limit": 5}


@pytest.mark.parametrize("schema", UNIONS)
@pytest.mark.parametrize("arguments", [{}, {"id": 7}, {"id": "7", "query": "tent"}, {"id": "7", "owner": "ben"}])
def test_arguments_matching_no_branch_are_rejected(schema, arguments):
    with pytest.raises(InvalidToolCallError):
        create_tool(schema).validate_arguments(arguments)


@pytest.mark.parametrize("value", ["7", None])
def test_nullable_parameter_accepts_either_type(value):
    tool = create_tool({"properties": {"id": {"anyOf": [STRING, {"type": "null"}]}}})

    assert tool.validate_arguments({"id": value}) == {"id": value}


@pytest.mark.parametrize(
    ("content", "structured_content", "expected"),
    [
        ([build_embedded_resource(text='{"status": "shipped"}')], None, {"status": "shipped"}),
        (
            [types.TextContent(type="text", text="Found."), build_embedded_resource(text="Shipped.")],
            None,
            "Found.\nShipped.",
        ),
        (
            [build_embedded_resource(blob=base64.b64encode(b"Shipped.").decode(), mime_type="text/plain")],
            None,
            "Shipped.",
        ),
        ([build_embedded_resource(blob="AAAA", mime_type="application/pdf")], None, "[Binary resource: file:///a]"),
        ([types.ResourceLink(type="resource_link", name="a", uri="file:///a")], None, "[Resource a: file:///a]"),
        ([types.TextContent(type="text", text=json.dumps({"id": 7}))], {"id": 7}, {"id": 7}),
        ([build_embedded_resource(text="Shipped.")], {"id": 7}, {"id": 7, "embedded_resources": ["Shipped."]}),
    ],
)
async def test_result_includes_resources(content, structured_content, expected):
    tool = create_tool(BY_ID, types.CallToolResult(content=content, structured_content=structured_content))

    assert (await tool.execute_call(ToolInvocation({"id": "7"}, ADA, False, ExecutionLog()))).value == expected
