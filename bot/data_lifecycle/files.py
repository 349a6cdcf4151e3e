"""Atomic, owner-only writes for files that contain customer data."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bot.errors import UserError

_MAX_FILE_NAME_BYTES = 100


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a staging path, and rename the file or directory created there to `path` if the block succeeds."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".deskhand-") as temporary_directory:
            yield (staging_path := Path(temporary_directory) / "staging")
            staging_path.replace(path)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. Free disk space, or use another path.") from None


@contextmanager
def open_private_file(path: Path) -> Iterator[IO[bytes]]:
    with replace_atomically(path) as staging_path, staging_path.open("wb") as file:
        staging_path.chmod(0o600)
        yield file
        file.flush()
        os.fsync(file.fileno())


def sanitize_file_name(file_id: int, name: str) -> str:
    """Sanitize an untrusted `name`. The `file_id` prefix makes it unique, and never a dotfile, option or device."""
    sanitized_name = re.sub(r"[^\w.-]+|\.{2,}", "_", name).rstrip(".") or "file"
    return f"{file_id}-{sanitized_name.encode()[-_MAX_FILE_NAME_BYTES:].decode(errors='ignore')}"
