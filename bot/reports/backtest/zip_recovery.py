"""Recovers entries from the local headers of a truncated zip that has no central directory."""

import struct
import zipfile
import zlib
from typing import IO, cast

ZIP_SIGNATURE = b"PK\x03\x04"

_LOCAL_HEADER = struct.Struct("<6xHH8xIIHH")
_MAX_DESCRIPTOR_BYTES = 24
_DATA_DESCRIPTOR_FLAG = 0x8
_CHUNK_BYTES = 8192
"""Deflate's maximum ratio is about 1000:1, so a chunk expands to at most 8 MB."""


def recover_entries(file: IO[bytes], max_bytes: int, max_files: int) -> list[zipfile.ZipInfo]:
    """Scan entries until `max_bytes` or `max_files` is exceeded. `header_offset` is set to each entry's data offset."""
    entries: list[zipfile.ZipInfo] = []
    offset = 0
    while max_bytes >= 0 and len(entries) <= max_files and (entry := _read_next_entry(file, offset, max_bytes)):
        entries.append(entry)
        max_bytes -= entry.file_size
        offset = entry.header_offset + entry.compress_size
    return entries


def open_recovered_entry(file: IO[bytes], entry: zipfile.ZipInfo) -> IO[bytes]:
    file.seek(entry.header_offset)
    return cast(IO[bytes], zipfile.ZipExtFile(file, "r", entry))


def _read_next_entry(file: IO[bytes], offset: int, max_bytes: int) -> zipfile.ZipInfo | None:
    file.seek(offset)
    signature_offset = file.read(_MAX_DESCRIPTOR_BYTES + len(ZIP_SIGNATURE)).find(ZIP_SIGNATURE)
    file.seek(offset + max(signature_offset, 0))
    header = file.read(_LOCAL_HEADER.size)
    if signature_offset < 0 or len(header) < _LOCAL_HEADER.size:
        return None
    flags, method, compressed_size, uncompressed_size, name_length, extra_length = _LOCAL_HEADER.unpack(header)
    entry = zipfile.ZipInfo(file.read(name_length).decode(errors="replace"))
    entry.flag_bits, entry.compress_type, entry.header_offset = flags, method, file.seek(extra_length, 1)
    if method == zipfile.ZIP_DEFLATED:
        entry.compress_size, entry.file_size = _measure_deflate_stream(file, max_bytes)
    elif method == zipfile.ZIP_STORED and not flags & _DATA_DESCRIPTOR_FLAG:
        entry.compress_size = entry.file_size = min(
            compressed_size, uncompressed_size, file.seek(0, 2) - entry.header_offset
        )
    else:
        return None
    return entry


def _measure_deflate_stream(file: IO[bytes], max_bytes: int) -> tuple[int, int]:
    """Return the compressed and uncompressed sizes of the readable part of the stream at the current offset."""
    decompressor, compressed_size, uncompressed_size = zlib.decompressobj(-zlib.MAX_WBITS), 0, 0
    while not decompressor.eof and uncompressed_size <= max_bytes and (chunk := file.read(_CHUNK_BYTES)):
        try:
            uncompressed_size += len(decompressor.decompress(chunk))
        except zlib.error:
            break
        compressed_size += len(chunk) - len(decompressor.unused_data)
    return compressed_size, uncompressed_size
