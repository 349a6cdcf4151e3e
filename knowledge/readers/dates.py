"""Parses the dates in front matter and exports."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

lazy from dateutil import parser

_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(.*)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def parse_times(text: str) -> set[datetime]:
    """Return each time that `text` can mean: two for 01/02/2024, none without a date. The default zone is UTC."""
    times = _parse_interpretations(text.strip().upper())
    return {time if time.tzinfo else time.replace(tzinfo=UTC) for time in times}


def _parse_interpretations(text: str) -> list[datetime]:
    if match := _YEAR_FIRST_PATTERN.match(text):
        date = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}"
        for candidate in (date + re.sub(r" (?=[-+Z])", "", match[4]), date):
            with suppress(ValueError):
                return [datetime.fromisoformat(candidate)]
    elif re.fullmatch(r"\d{10}(?:\d{3})?", text):
        return [datetime.fromtimestamp(int(text[:10]), UTC)]
    elif re.fullmatch(r"[3-6]\d{4}(?:\.\d+)?", text):
        return [_SPREADSHEET_EPOCH + timedelta(days=float(text))]
    elif len(text) < 50 and re.search(r"\d{4}", text):
        with suppress(ValueError, OverflowError):
            default = _SPREADSHEET_EPOCH.replace(month=1, day=1)
            return [parser.parse(text, default=default, dayfirst=order, ignoretz=True) for order in (True, False)]
    return []
