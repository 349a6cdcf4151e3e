"""Rewrites a digest summary with the cheap model, and accepts the result only if every number is unchanged."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from routing.errors import ModelError
from routing.execution_log import ExecutionLog
from routing.models.chat import ChatMessage
from routing.models.gateway import ModelGateway

log = logging.getLogger(__name__)

_PROMPT = files("bot.reports").joinpath("polish.md").read_text(encoding="utf-8")
_MAX_ADDED_CHARACTERS = 400
_QUANTIFIER_PATTERN = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|"
    r"(?:hundred|thousand|[mb]illion|dozen|third|quarter|fifth|tenth)s?|half|halved|twice|doubled?|tripled?|"
    r"percent|cent|single|couple|all|every|each|most|"
    r"no|not|none|never|without|minus|plus|than|least|over|under|above|below|about|around|nearly|almost|roughly|"
    r"approximately|up|down|more|fewer|less|rose|fell)\b|n['’]t\b",
    re.IGNORECASE,
)
_DISALLOWED_TEXT_PATTERN = re.compile(r"[^A-Za-z\s,.;:'’()—-]|[.:][A-Za-z]")


@dataclass(frozen=True, slots=True)
class DigestSummary:
    text: str
    claims: Sequence[str]
    """The phrases of `text` that contain numbers, each with the words that state what is counted."""


async def rewrite_summary(gateway: ModelGateway, summary: DigestSummary) -> str | None:
    """Return the rewritten summary, or None if no cheap model is configured, the call fails or validation fails."""
    if not gateway.has_tier("cheap"):
        return None
    phrases = "\n".join(f"- {claim}" for claim in summary.claims)
    messages = [ChatMessage("system", _PROMPT), ChatMessage("user", f"{summary.text}\n\nFixed phrases:\n{phrases}")]
    try:
        text = " ".join((await gateway.complete_chat("cheap", messages, ExecutionLog())).text.split())
    except ModelError as error:
        log.warning("Digest summary rewrite failed: %s", error)
        return None
    if error_message := get_rewrite_error(text, summary):
        log.warning("Digest summary rewrite rejected: %s.", error_message)
        return None
    return text


def get_rewrite_error(text: str, summary: DigestSummary) -> str | None:
    """Return why `text` is an invalid rewrite of `summary`, or None. Claims may be reordered but not altered."""
    if len(text) > len(summary.text) + _MAX_ADDED_CHARACTERS:
        return f"it adds more than {_MAX_ADDED_CHARACTERS} characters"
    remaining_text = text
    for claim in summary.claims:
        remaining_text, match_count = re.subn(
            rf"(?<!\S){re.escape(claim)}(?![\w-])", " ", remaining_text, flags=re.IGNORECASE
        )
        if match_count != 1:
            return f"it contains {claim!r} {match_count} times instead of once"
    disallowed_match = _QUANTIFIER_PATTERN.search(remaining_text) or _DISALLOWED_TEXT_PATTERN.search(remaining_text)
    return f"it adds {disallowed_match[0]!r}" if disallowed_match else None
