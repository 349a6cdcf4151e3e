"""Compares the replay's model cost with a baseline that sends every question to the strong model."""

from dataclasses import dataclass

from bot.reports.backtest.replay import InMemoryUsageLedger, ReplayResult
from routing.execution_log import ExecutionStep
from routing.interpretation.prompt import SYSTEM_PROMPT

DEFAULT_USD_PER_MILLION_TOKENS = (3.0, 15.0)
"""Prompt and completion prices."""
_BYTES_PER_TOKEN = 4
_MAX_ANSWER_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class CostComparison:
    token_count: int
    cost_usd: float | None
    """None if any model's price is unknown."""
    baseline_token_count: int
    baseline_cost_usd: float
    price_description: str
    """The baseline price and its origin, as shown in the report."""


def estimate_baseline_tokens(replay_result: ReplayResult) -> tuple[int, int]:
    """Estimate (prompt, completion) tokens of one call with the retrieved passages; at least the actual usage."""
    decision, replies = replay_result.decision, replay_result.thread.first_agent_replies
    passages = [hit.passage.text for hit in decision.sources]
    prompt_tokens = _estimate_tokens(
        SYSTEM_PROMPT, replay_result.request.subject, replay_result.request.text, *passages
    )
    completion_tokens = _estimate_tokens(
        next(iter([reply.text for reply in replies] + passages), "")[:_MAX_ANSWER_CHARACTERS]
    )
    return (
        max(prompt_tokens, sum(step.prompt_tokens for step in decision.steps)),
        max(completion_tokens, sum(step.completion_tokens for step in decision.steps)),
    )


def compare_costs(
    ledger: InMemoryUsageLedger, prompt_tokens: int, completion_tokens: int, price: tuple[float, float] | None
) -> CostComparison:
    tier_costs = [usage.cost_usd for usage in ledger.usage_by_tier.values()]
    strong_usage = ledger.usage_by_tier.get("strong", ExecutionStep("model", ""))
    if not price and strong_usage.cost_usd and strong_usage.token_count:
        average_price = 1e6 * strong_usage.cost_usd / strong_usage.token_count
        price = average_price, average_price
        price_description = f"the ${average_price:.2f} per million tokens that it averaged in this replay"
    else:
        qualifier, price = "" if price else "an assumed ", price or DEFAULT_USD_PER_MILLION_TOKENS
        price_description = (
            f"{qualifier}${price[0]:g} per million input tokens and ${price[1]:g} per million output tokens"
        )
    return CostComparison(
        sum(usage.token_count for usage in ledger.usage_by_tier.values()),
        None if None in tier_costs else sum(filter(None, tier_costs), 0.0),
        prompt_tokens + completion_tokens,
        (prompt_tokens * price[0] + completion_tokens * price[1]) / 1e6,
        price_description,
    )


def _estimate_tokens(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN
