"""Figures that code works out from what read-only tools return."""

import asyncio
import logging
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from bot.config.digests import ToolMetricConfig
from bot.config.loader import Config
from bot.reports.periods import ReportPeriod
from routing.assistants.config import AssistantConfig, RoutingConfig
from routing.errors import RoutingError
from routing.execution_log import ExecutionLog
from routing.request import Caller
from routing.tools.config import AssistantToolConfig, RoleConfig, ToolConfig
from routing.tools.errors import NeedsPerson
from routing.tools.executor import ToolExecutor, ToolResult
from routing.tools.parameters import PLACEHOLDER_PATTERN, parse_json, to_canonical_json
from routing.tools.permissions import ToolPolicy
from routing.tools.registry import ToolRegistry
from routing.tools.tool import Tool

log = logging.getLogger(__name__)

_CALLER = Caller("digest", "team", "digest")
_ROLE = RoleConfig(records="all", mode="read-only")
_AGGREGATE_FUNCTIONS: dict[str, Callable[[Sequence[float]], float]] = {"mean": statistics.fmean, "min": min, "max": max}


class _ToolMetricError(Exception):
    """Says why, in words that hold nothing of what the tool returned."""


@dataclass(frozen=True, slots=True)
class ToolMetricResult:
    label: str
    tool: str
    unit: str
    value: float | None = None
    problem: str = ""

    @property
    def text(self) -> str:
        if self.problem:
            return f"unknown. The tool {self.tool} failed: {self.problem}."
        if self.value is None:
            return "unknown"
        return f"{self.value:,.{0 if self.value.is_integer() else 2}f} {self.unit}".strip()


async def collect_tool_metrics(config: Config, directory: Path, period: ReportPeriod) -> list[ToolMetricResult]:
    if not (metrics := config.digests.figures):
        return []
    # An assistant is left out, since its figure would be a model's.
    sources: dict[str, ToolConfig] = {
        name: source for name, source in config.tools.items() if not isinstance(source, AssistantToolConfig)
    }
    tools: Mapping[str, Tool] = {}
    missing_tool_message = "no such Python, HTTP or MCP tool is configured"
    async with AsyncExitStack() as stack:
        try:
            registry = await asyncio.to_thread(
                ToolRegistry, RoutingConfig(tools=sources, mcp=config.mcp), directory, {}
            )
            stack.push_async_callback(registry.close)
            tools = registry.tools
            if any(metric.tool not in tools for metric in metrics):
                await registry.connect_servers()  # only now are the MCP servers started
        except RoutingError as error:
            log.warning("Digest: %s", error)
            missing_tool_message = "it could not be loaded, and the log has the cause"
        permissions = ToolPolicy(AssistantConfig(), _CALLER, _ROLE, config.permissions, can_suspend=False)
        return [await _collect_metric(metric, tools, permissions, period, missing_tool_message) for metric in metrics]


async def _collect_metric(
    metric: ToolMetricConfig,
    tools: Mapping[str, Tool],
    permissions: ToolPolicy,
    period: ReportPeriod,
    missing_tool_message: str,
) -> ToolMetricResult:
    try:
        if metric.tool not in tools:
            raise _ToolMetricError(missing_tool_message)
        tool_output = await _call_tool(
            ToolExecutor(tools, permissions, ExecutionLog()), tools[metric.tool], _render_arguments(metric, period)
        )
        return ToolMetricResult(metric.label, metric.tool, metric.unit, _compute_value(metric, tool_output))
    except _ToolMetricError as error:
        return ToolMetricResult(metric.label, metric.tool, metric.unit, problem=str(error))


def _render_arguments(metric: ToolMetricConfig, period: ReportPeriod) -> str:
    values = {
        "start": period.start.astimezone(period.time_zone),
        "end": period.end.astimezone(period.time_zone),
        "first_day": period.first_day,
        "last_day": period.last_day,
    }
    return PLACEHOLDER_PATTERN.sub(lambda match: values[match[1]].isoformat(), to_canonical_json(metric.arguments))


async def _call_tool(tool_invoker: ToolExecutor, tool: Tool, arguments: str) -> JsonValue:
    if tool.traits.has_side_effects:
        raise _ToolMetricError("it is not read-only, so it was not run")
    if tool.record_scope == "own":
        raise _ToolMetricError("it reads one caller's own records, so it was not run")
    try:
        result = await tool_invoker.attempt_call(tool, arguments)
    except NeedsPerson as error:
        log.warning("Digest: %s", error)
        raise _ToolMetricError("a permission or quota is missing, and the log says which") from None
    assert isinstance(result, ToolResult)  # rights that cannot wait clear nothing for later
    last_step = tool_invoker.execution_log.steps[-1]
    if result.status == "error":
        log.warning("Digest: %s", last_step.summary)
        raise _ToolMetricError("it gave an error, and the log has the cause")
    try:
        return parse_json(last_step.output)  # the result's own content is cut to fit a model
    except ValueError:
        raise _ToolMetricError("it returned no JSON") from None


def _compute_value(metric: ToolMetricConfig, tool_output: JsonValue) -> float | None:
    selected_value = _resolve_path(tool_output, metric.path.split(".") if metric.path else [])
    if metric.compute == "value":
        return _parse_number(selected_value)
    if not isinstance(selected_value, list):
        raise _ToolMetricError(f"its result is no list to take the {metric.compute} of, so check the figure's path")
    if metric.compute == "count":
        return float(len(selected_value))
    numbers = [_parse_number(element) for element in selected_value]
    if metric.compute == "sum":
        return math.fsum(numbers)
    return _AGGREGATE_FUNCTIONS[metric.compute](numbers) if numbers else None


def _resolve_path(value: JsonValue, names: Sequence[str]) -> JsonValue:
    if not names:
        return value
    if isinstance(value, list):
        resolved_items = (_resolve_path(item, names) for item in value)
        return [element for item in resolved_items for element in (item if isinstance(item, list) else [item])]
    if not isinstance(value, dict) or names[0] not in value:
        raise _ToolMetricError(f"its result has no {names[0]!r}")
    return _resolve_path(value[names[0]], names[1:])


def _parse_number(value: JsonValue) -> float:
    """Sums of money often come as text."""
    try:
        if type(value) in (int, float, str) and math.isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise _ToolMetricError("its result is not a number, so check the figure's path and compute")
