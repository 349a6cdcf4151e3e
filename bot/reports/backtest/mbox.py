"""A streaming mbox parser.

The standard library's `mailbox` needs a seekable file on disk, indexes every email in memory, has no size limit per
email, and splits at every line that begins with "From ".
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import chain, pairwise
from typing import IO

from channels.email.limits import MAX_EMAIL_BYTES

_MAX_LINE_BYTES = 65_536
_DATED_SEPARATOR_PATTERN = re.compile(rb"From \S* +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [\w ]{5,12} \d\d?:\d\d")
_HEADER_PATTERN = re.compile(
    rb"(?i)(?:From|To|Date|Subject|Received|Return-Path|Delivered-To|Message-ID|MIME-Version|Content-Type|X-[\w-]+):"
)
_ESCAPED_FROM_PATTERN = re.compile(rb">+From ")


def is_mbox(head: bytes) -> bool:
    return re.match(rb"\s*From [^:]", head.removeprefix(BOM_UTF8)) is not None


def split_mbox(file: IO[bytes]) -> Iterator[bytes]:
    """Yield each raw email in `file`. An oversized email is truncated just past MAX_EMAIL_BYTES."""
    # Latin-1 preserves every byte. The wrapper is for its universal newlines: old Mac clients end lines with CR.
    read_line = partial(TextIOWrapper(file, encoding="latin-1").readline, _MAX_LINE_BYTES)
    lines = chain((line.encode("latin-1") for line in iter(read_line, "")), [b""])
    message_buffer: bytearray | None = None
    previous_line = b"\n"
    for line, next_line in pairwise(lines):
        if message_buffer is None:
            message_buffer = bytearray() if b"From " in line else None
        elif line.startswith(b"From ") and _is_separator(previous_line, line, next_line):
            yield bytes(message_buffer)
            message_buffer.clear()
        elif len(message_buffer) <= MAX_EMAIL_BYTES:
            message_buffer += line[1:] if line.startswith(b">") and _ESCAPED_FROM_PATTERN.match(line) else line
        previous_line = line
    if message_buffer is not None:
        yield bytes(message_buffer)


def _is_separator(previous_line: bytes, line: bytes, next_line: bytes) -> bool:
    """Distinguish a separator from a body line such as "From Monday on…", which some programs do not escape."""
    return bool(
        _DATED_SEPARATOR_PATTERN.match(line) or (not previous_line.strip() and _HEADER_PATTERN.match(next_line))
    )
