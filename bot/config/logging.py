"""Logging for `serve`: plain text on a terminal and JSON otherwise, with secrets and message text redacted."""

import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

from routing.masking import mask_secrets

_APPLICATION_PACKAGES = ("bot", "channels", "knowledge", "routing")
_SECRET_NAME_PATTERN = re.compile(r"PASSWORD|SECRET|TOKEN|KEY")
_LOCAL_PART_PATTERN = re.compile(r"(?<![\w.+'=%-])[\w.+'=%-]+(?=@\w)")  # a mail server's rejection quotes the address
_MIN_SECRET_CHARACTERS = 6  # a shorter value would match ordinary words


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in _APPLICATION_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


class RedactingFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = sorted(
            (secret for secret in _find_secret_values() if len(secret) >= _MIN_SECRET_CHARACTERS), key=len, reverse=True
        )

    def format(self, record: logging.LogRecord) -> str:
        # Libraries interpolate the failed payload into their messages, so only the format string's prefix is logged.
        is_application_logger = record.name.partition(".")[0] in _APPLICATION_PACKAGES
        message = (
            record.getMessage() if is_application_logger else str(record.msg).partition("\n")[0].partition(": ")[0]
        )
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _LOCAL_PART_PATTERN.sub("[redacted]", mask_secrets(message)),
        }
        if record.exc_info and record.exc_info[1]:
            entry["error"] = "".join(_format_redacted_traceback(record.exc_info[1])).rstrip()
        if self._as_json:
            return json.dumps(entry)
        return f"{entry['time']} {record.levelname} {entry['message']}\n{entry.get('error', '')}".rstrip()


def _format_redacted_traceback(error: BaseException) -> Iterator[str]:
    """Yield the type and traceback of `error` and its causes, without messages, which may quote a customer."""
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for nested_error in [
        *([cause] if cause else []),
        *(error.exceptions if isinstance(error, BaseExceptionGroup) else ()),
    ]:
        yield from _format_redacted_traceback(nested_error)
    yield f"{type(error).__name__} at\n"
    yield from traceback.format_tb(error.__traceback__)


def _find_secret_values() -> Iterator[str]:
    return (value for name, value in os.environ.items() if _SECRET_NAME_PATTERN.search(name))
