"""Compacts a conversation history of any length to a bounded size, without a model call."""

from collections.abc import Sequence
from dataclasses import dataclass

from knowledge.query import ConversationTurn
from routing.masking import mask_secrets
from routing.memory.pinned_facts import extract_pinned_facts
from routing.memory.text import truncate_text
from routing.request import RequesterFact

MAX_RECENT_TURNS = 10
_MAX_RECENT_TURN_CHARACTERS = 3000
_MAX_FIRST_TURN_CHARACTERS = 1200
_MAX_SUMMARY_LINE_CHARACTERS = {"user": 200, "assistant": 100}
_MAX_SUMMARY_LINES = 24
_MAX_FACTS = 30


@dataclass(frozen=True, slots=True)
class CompactHistory:
    notes: str
    """Long-term facts, pinned facts and the summary of older turns."""
    recent_turns: tuple[ConversationTurn, ...]


def compact_history(history: Sequence[ConversationTurn], facts: Sequence[RequesterFact]) -> CompactHistory:
    older_turns, recent_turns = history[:-MAX_RECENT_TURNS], history[-MAX_RECENT_TURNS:]
    parts = {
        "Known from the asker's earlier conversations": _format_facts(facts[-_MAX_FACTS:]),
        "Stated by the asker in this conversation": _format_facts(extract_pinned_facts(history)),
        "Earlier in this conversation": _summarize_turns(older_turns),
    }
    return CompactHistory(
        "\n\n".join(f"{heading}:\n{text}" for heading, text in parts.items() if text),
        tuple(ConversationTurn(turn.role, truncate_turn_text(turn.text)) for turn in recent_turns),
    )


def truncate_turn_text(text: str) -> str:
    # Mask first, because a truncated card number would no longer match.
    return truncate_text(mask_secrets(text).strip(), _MAX_RECENT_TURN_CHARACTERS)


def _format_facts(facts: Sequence[RequesterFact]) -> str:
    return "\n".join(f"- {fact.name}: {fact.value}" for fact in facts)


def _summarize_turns(older_turns: Sequence[ConversationTurn]) -> str:
    """Return one line for the first request, and one for each of the last `_MAX_SUMMARY_LINES` turns after it."""
    first_index = next((index for index, turn in enumerate(older_turns) if turn.role == "user"), None)
    if first_index is None:
        return ""
    later_turns = older_turns[first_index + 1 :]
    lines = [_format_summary_line(older_turns[first_index], _MAX_FIRST_TURN_CHARACTERS)]
    if len(later_turns) > _MAX_SUMMARY_LINES:
        lines.append(f"({len(later_turns) - _MAX_SUMMARY_LINES} turns left out)")
    for turn in later_turns[-_MAX_SUMMARY_LINES:]:
        lines.append(_format_summary_line(turn, _MAX_SUMMARY_LINE_CHARACTERS[turn.role]))
    return "\n".join(lines)


def _format_summary_line(turn: ConversationTurn, max_length: int) -> str:
    return f"- {turn.role}: {truncate_text(' '.join(mask_secrets(turn.text).split()), max_length)}"
