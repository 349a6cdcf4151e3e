"""Lists and opens the members of an archive: a single file, a directory or a zip. Nothing is extracted to disk."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from bot.errors import UserError
from bot.reports.backtest.threads import ArchiveReadReport
from bot.reports.backtest.zip_recovery import ZIP_SIGNATURE, open_recovered_entry, recover_entries

MAX_ARCHIVE_BYTES = 50 * 1024**3
MAX_COMPRESSION_RATIO = 200
MAX_ZIP_ENTRIES = 500_000
SUPPORTED_FORMATS = "an mbox, a Maildir, a directory of .eml files or a Slack export"
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError)
"""Exceptions that opening or reading a member can raise."""

_RATIO_EXEMPT_BYTES = 100 * 1024**2
_UNSUPPORTED_FORMATS = {
    (
        b"\x1f\x8b",
        b"BZh",
        b"\xfd7zXZ",
        b"7z\xbc\xaf",
        b"Rar!",
        ZIP_SIGNATURE,
    ): "The file is compressed. Extract it first.",
    (b"!BDN", b"\xd0\xcf\x11\xe0"): "The file is in an Outlook format. Convert it to mbox or .eml first.",
    (b"\xff\xfe", b"\xfe\xff"): "The file is encoded as UTF-16. Export it again, or save it as UTF-8.",
}


@dataclass(frozen=True, slots=True)
class ArchiveMember:
    path: PurePosixPath
    """Relative to the archive root."""
    size: int
    open_stream: Callable[[], IO[bytes]]


@dataclass(frozen=True, slots=True)
class HistoryArchive:
    iter_members: Callable[[ArchiveReadReport], Iterator[ArchiveMember]]
    is_single_file: bool = False


@contextmanager
def open_archive(path: Path, read_report: ArchiveReadReport) -> Iterator[HistoryArchive]:
    with ExitStack() as stack:
        try:
            archive = _load_archive(path, stack, read_report)
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}. Expected {SUPPORTED_FORMATS}.") from None
        _check_archive_size(path, sum(member.size for member in archive.iter_members(ArchiveReadReport())))
        yield archive


def describe_read_error(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "The file is truncated."
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    return f"The file is corrupt or uses an unsupported compression method ({error})."


def describe_unsupported_format(head: bytes) -> str | None:
    return next((hint for signatures, hint in _UNSUPPORTED_FORMATS.items() if head.startswith(signatures)), None)


def _load_archive(path: Path, stack: ExitStack, read_report: ArchiveReadReport) -> HistoryArchive:
    if path.is_dir():
        return HistoryArchive(partial(_iter_directory_members, path))
    size = path.stat().st_size
    if not path.is_file():
        raise UserError(f"{path} is not a regular file or a directory. Save it to a file first.")
    file = stack.enter_context(path.open("rb"))
    if file.read(len(ZIP_SIGNATURE)) != ZIP_SIGNATURE:
        single_member = ArchiveMember(PurePosixPath(path.name), size, lambda: path.open("rb"))
        return HistoryArchive(lambda _: iter([single_member]), is_single_file=True)

    max_bytes = max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * size)
    open_entry: Callable[[zipfile.ZipInfo], IO[bytes]]
    try:
        zip_file = stack.enter_context(zipfile.ZipFile(file))
        entries, open_entry = zip_file.infolist(), zip_file.open
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        entries = recover_entries(file, min(max_bytes, MAX_ARCHIVE_BYTES), MAX_ZIP_ENTRIES)
        open_entry = partial(open_recovered_entry, file)
        recovery_note = f" It was read up to {entries[-1].filename}, which may be incomplete." if entries else ""
        read_report.record_error(path.name, f"The zip is truncated or corrupt.{recovery_note}", is_skipped=False)
    if len(entries) > MAX_ZIP_ENTRIES:
        raise UserError(f"{path} contains more than {MAX_ZIP_ENTRIES:,} files. Extract it and pass the directory.")
    if sum(entry.file_size for entry in entries) > max_bytes:
        raise UserError(
            f"{path} would expand to more than {MAX_COMPRESSION_RATIO} times its size. "
            "If you trust it, extract it and pass the directory."
        )
    if any(entry.flag_bits & 1 for entry in entries):
        raise UserError(f"{path} is password-protected. Extract it and pass the directory.")
    return HistoryArchive(lambda _: _iter_zip_members(entries, open_entry))


def _check_archive_size(path: Path, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise UserError(f"{path} is larger than {MAX_ARCHIVE_BYTES // 1024**3} GB. Export a shorter period.")


def _iter_directory_members(root: Path, read_report: ArchiveReadReport) -> Iterator[ArchiveMember]:
    for directory, subdirectories, names in os.walk(
        root, onerror=lambda error: read_report.record_error(error.filename, describe_read_error(error))
    ):
        subdirectories.sort()
        for name in sorted(names):
            file = Path(directory, name)
            path = PurePosixPath(file.relative_to(root).as_posix())
            try:
                if _is_content_file(path) and file.is_file():
                    yield ArchiveMember(path, file.stat().st_size, partial(_open_file, file))
            except OSError as error:
                read_report.record_error(str(path), describe_read_error(error))


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _iter_zip_members(
    entries: list[zipfile.ZipInfo], open_entry: Callable[[zipfile.ZipInfo], IO[bytes]]
) -> Iterator[ArchiveMember]:
    def open_buffered(entry: zipfile.ZipInfo) -> IO[bytes]:
        return io.BufferedReader(cast(io.RawIOBase, open_entry(entry)))  # zipfile's own readline is slow

    for entry in entries:
        name = entry.filename.replace("\\", "/")
        if not name.endswith("/") and _is_content_file(path := PurePosixPath(name)):
            yield ArchiveMember(path, entry.file_size, partial(open_buffered, entry))


def _is_content_file(path: PurePosixPath) -> bool:
    return "__MACOSX" not in path.parts and not path.name.startswith(("._", ".DS_Store"))
