"""CLI output. Results go to standard output; progress and warnings go to standard error."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Annotated

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(record: Mapping[str, object]) -> None:
    # Some JSON Lines readers treat these three characters as line separators.
    line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False))
    print(line, flush=True)


def print_text(text: str) -> None:
    """Print `text` without control characters, so that untrusted text cannot inject terminal escape sequences."""
    print(_CONTROL_CHARACTER_PATTERN.sub("", text), flush=True)


def print_stderr(text: str) -> None:
    print(_CONTROL_CHARACTER_PATTERN.sub("", text), file=sys.stderr, flush=True)
