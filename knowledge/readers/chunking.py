"""Chunks the blocks of a section into passages within the encoder's token limit."""

import re
import string
from collections.abc import Iterable, Iterator

MAX_PASSAGE_TOKENS = 200

_PUNCTUATION = string.punctuation.encode()
_TABLE_HEADER_PATTERN = re.compile(r"^(?=.*\|).*+\n(?=.*\|)[ |:]*+-[ |:-]*+\n", re.MULTILINE)
_FENCE_PATTERN = re.compile(r" *(`{3,}+|~{3,}+).*+\n")
# Split points in order of preference: list item, nested item or paragraph, sentence, line, word.
_SEPARATOR_PATTERNS = (
    re.compile(r"(?<=\n)(?=(?:[-+*]|\d+[.)]) )"),
    re.compile(r"(?<=\n)(?= *(?:[-+*]|\d+[.)]) |\n)"),
    re.compile(r"(?<=[。！？])(?![”」）])|(?<=[^\d\s][.!?]\s)|(?<=\d\d[.!?]\s)"),
    re.compile(r"(?<=\n)"),
    re.compile(r"(?<=[ ，；、])"),
)
_LINE_SEPARATOR_PATTERNS = _SEPARATOR_PATTERNS[3:]


def estimate_tokens(text: str) -> float:
    """Count one token per punctuation mark or Chinese character, and one per five other characters."""
    encoded = text.encode(errors="replace")
    single_token_count = (len(encoded) - len(text)) / 2 + len(encoded) - len(encoded.translate(None, _PUNCTUATION))
    return single_token_count + (len(text) - single_token_count) / 5


def chunk_blocks(blocks: Iterable[str]) -> list[str]:
    """Merge `blocks` (paragraphs, lists, tables, code) into passages. Only a block over the limit is split."""
    pieces = (piece + "\n\n" for block in blocks for piece in _split_block(block))
    return [passage.strip("\n") for passage in _merge_pieces(pieces, MAX_PASSAGE_TOKENS)]


def _merge_pieces(pieces: Iterable[str], max_tokens: float) -> Iterator[str]:
    buffer: list[str] = []
    buffered_tokens = 0.0
    for piece in pieces:
        piece_tokens = estimate_tokens(piece)
        # A short introduction to a list or table is not a useful passage by itself, so it may exceed the limit.
        if buffered_tokens + piece_tokens > max_tokens and buffered_tokens > max_tokens / 8:
            yield "".join(buffer)
            buffer, buffered_tokens = [], 0.0
        buffer.append(piece)
        buffered_tokens += piece_tokens
    if buffer:
        yield "".join(buffer)


def _split_block(block: str) -> list[str]:
    if estimate_tokens(block) <= MAX_PASSAGE_TOKENS:
        return [block]
    if (fence := _FENCE_PATTERN.match(block)) and estimate_tokens(fence[0]) < MAX_PASSAGE_TOKENS / 4:
        code = block[fence.end() :].rstrip().removesuffix(fence[1])
        return [
            f"{fence[0].lstrip()}{part}\n{fence[1]}"
            for part in _split_and_strip(code, MAX_PASSAGE_TOKENS, _LINE_SEPARATOR_PATTERNS)
        ]
    if (header := _TABLE_HEADER_PATTERN.search(block)) and estimate_tokens(header[0]) < MAX_PASSAGE_TOKENS:
        max_tokens = max(MAX_PASSAGE_TOKENS - estimate_tokens(header[0]), MAX_PASSAGE_TOKENS / 2)
        rows = [
            header[0] + part for part in _split_and_strip(block[header.end() :], max_tokens, _LINE_SEPARATOR_PATTERNS)
        ]
        introduction = _split_and_strip(block[: header.start()], MAX_PASSAGE_TOKENS, _SEPARATOR_PATTERNS)
        return introduction + (rows or [header[0].rstrip()])
    return _split_and_strip(block, MAX_PASSAGE_TOKENS, _SEPARATOR_PATTERNS)


def _split_and_strip(text: str, max_tokens: float, separators: tuple[re.Pattern[str], ...]) -> list[str]:
    return [part.strip("\n").rstrip() for part in _split_recursively(text, max_tokens, separators) if part.strip()]


def _split_recursively(text: str, max_tokens: float, separators: tuple[re.Pattern[str], ...]) -> Iterable[str]:
    if estimate_tokens(text) <= max_tokens:
        return [text]
    if not separators:
        return [text[start : start + int(max_tokens)] for start in range(0, len(text), int(max_tokens))]
    return _merge_pieces(
        (part for piece in separators[0].split(text) for part in _split_recursively(piece, max_tokens, separators[1:])),
        max_tokens,
    )
