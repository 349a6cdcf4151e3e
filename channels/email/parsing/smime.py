"""Extracts the content of opaque-signed S/MIME (RFC 8551). The signature is not checked and verifies no sender."""

from collections.abc import Iterator

lazy from asn1crypto import cms, parser

from channels.email import limits


def extract_signed_content(data: bytes) -> bytes | None:
    """Return the MIME entity that `data` signs, or None if `data` is encrypted or malformed."""
    try:
        content_info = cms.ContentInfo.load(data)
        if content_info["content_type"].native != "signed_data":
            return None
        content = content_info["content"]["encap_content_info"]["content"]
        # Streaming signers split the content into chunks, which asn1crypto joins in quadratic time.
        return (b"".join(_iter_chunks(content.contents)) if content.method else content.contents) or None
    except ValueError, TypeError, AttributeError:
        return None


def _iter_chunks(encoded_chunks: bytes) -> Iterator[bytes]:
    offset = 0
    for _ in range(limits.MAX_LINES):
        if offset >= len(encoded_chunks):
            return
        (*_, chunk, _trailer), offset = parser._parse(encoded_chunks, len(encoded_chunks), offset)
        yield chunk
    raise limits.EmailLimitError(f"The email's signed content has more than {limits.MAX_LINES:,} chunks.")
