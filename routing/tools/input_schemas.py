"""Normalizes MCP input schemas, whose root may be a reference or a combination of object schemas."""

from collections.abc import Collection, Iterator

from routing.tools.parameters import JsonObject, find_schema_errors, get_properties, merge_defaults

MAX_BRANCH_DEPTH = 8
_ALTERNATIVES = ("anyOf", "oneOf")
_COMBINATORS = ("allOf", *_ALTERNATIVES)


def remove_parameters(root: JsonObject, names: Collection[str | None]) -> JsonObject:
    """Return `root` without the parameters `names` in any branch, and with the branches' references inlined."""

    def visit_node(node: JsonObject, depth: int) -> JsonObject:
        if depth > MAX_BRANCH_DEPTH:
            return node
        node = dict(node)
        if target := _resolve_reference(root, node):
            del node["$ref"]
            node["allOf"] = [target, *_get_branches(node, "allOf")]
        for keyword in _COMBINATORS:
            if branches := _get_branches(node, keyword):
                node[keyword] = [visit_node(branch, depth + 1) for branch in branches]
        return node | {
            "properties": {name: value for name, value in get_properties(node).items() if name not in names},
            "required": [name for name in _get_required(node) if name not in names],
        }

    return visit_node(root, 0)


def flatten_schema(schema: JsonObject) -> JsonObject:
    """Return one closed object schema with every branch's parameters. Providers reject a combinator at the root."""
    definitions: dict[str, list[JsonObject]] = {}
    for node in _walk_branches(schema):
        for name, value in get_properties(node).items():
            variants = definitions.setdefault(name, [])
            if isinstance(value, dict) and value not in variants:
                variants.append(value)
    properties: JsonObject = {
        name: {"anyOf": list(values)} if len(values) > 1 else next(iter(values), {})
        for name, values in definitions.items()
    }
    flat_schema = {keyword: value for keyword, value in schema.items() if keyword not in _COMBINATORS}
    required = _find_always_required(schema)
    return flat_schema | {
        "type": "object",
        "properties": properties,
        "required": [*required],
        "additionalProperties": False,
    }


def describe_alternatives(schema: JsonObject) -> str:
    """Return a sentence for the tool's description with the alternatives that `flatten_schema` drops."""
    groups = [
        f"({', '.join(required)})"
        for keyword in _ALTERNATIVES
        for branch in _get_branches(schema, keyword)
        if (required := _find_always_required(branch))
    ]
    return f"Give one of these sets of parameters: {' or '.join(groups)}." if groups else ""


def apply_defaults(schema: JsonObject, arguments: JsonObject) -> JsonObject:
    """Return `arguments` with defaults. Of a set of alternatives, only the first that matches contributes any."""
    shared_keywords = {keyword: schema[keyword] for keyword in ("$schema", "$defs", "definitions") if keyword in schema}
    branches = _get_branches(schema, "allOf")
    for keyword in _ALTERNATIVES:
        branches += [
            alternative
            for alternative in _get_branches(schema, keyword)
            if not find_schema_errors(shared_keywords | alternative, arguments)
        ][:1]
    for branch in branches:
        arguments = apply_defaults(shared_keywords | branch, arguments)
    return merge_defaults(schema, arguments)


def _resolve_reference(root: JsonObject, node: JsonObject) -> JsonObject | None:
    match str(node.get("$ref")).split("/"):
        case ["#", section, name] if isinstance(definitions := root.get(section), dict):
            target = definitions.get(name)
            return target if isinstance(target, dict) else None
    return None


def _get_branches(node: JsonObject, keyword: str) -> list[JsonObject]:
    branches = node.get(keyword)
    return [branch for branch in branches if isinstance(branch, dict)] if isinstance(branches, list) else []


def _walk_branches(node: JsonObject) -> Iterator[JsonObject]:
    yield node
    for keyword in _COMBINATORS:
        for branch in _get_branches(node, keyword):
            yield from _walk_branches(branch)


def _get_required(node: JsonObject) -> list[str]:
    required = node.get("required")
    return [str(name) for name in required] if isinstance(required, list) else []


def _find_always_required(node: JsonObject) -> list[str]:
    names = _get_required(node)
    for keyword in _COMBINATORS:
        required_by_branch = [_find_always_required(branch) for branch in _get_branches(node, keyword)]
        for required in required_by_branch:
            names += [
                name for name in required if keyword == "allOf" or all(name in other for other in required_by_branch)
            ]
    return list(dict.fromkeys(names))
