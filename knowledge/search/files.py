"""Atomic writes of index files, so that a reader in another process never sees a partial file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from knowledge.errors import KnowledgeError


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
            temporary_path = Path(temporary_directory) / path.name
            with temporary_path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
    except OSError as error:
        raise KnowledgeError(
            f"Cannot write the search index in {path.parent}: {error.strerror}. Check disk space and permissions."
        ) from error


def get_file_fingerprint(path: Path) -> tuple[int, int] | None:
    """Return the inode and mtime of `path`, which change when it is replaced, or None if it is missing."""
    try:
        file_stat = path.stat()
    except OSError:
        return None
    return file_stat.st_ino, file_stat.st_mtime_ns
