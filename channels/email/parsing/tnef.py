"""Decodes winmail.dat (TNEF, MS-OXTNEF), in which Outlook packs a message's body and attachments.

It calls tnefparse's attribute decoders directly. The library's `TNEF` class takes quadratic time, trusts the counts in
the file, and strips trailing zero bytes from binary values.
"""

import struct
from dataclasses import dataclass, field
from typing import Any

lazy import compressed_rtf
lazy from striprtf.striprtf import rtf_to_text
lazy from tnefparse import TNEF, TNEFObject, mapi, properties

from channels.email import limits
from channels.email.parsing.charsets import decode_bytes, sanitize_text, to_single_line
from channels.email.parsing.html_text import html_to_text

TNEF_SIGNATURE = b"\x78\x9f\x3e\x22"

_MAX_READS = 500_000
_MAX_RTF_COMPRESSION_RATIO = 8
_CHARSETS_BY_CODE_PAGE = {
    874: "windows-874",
    950: "big5",
    20866: "koi8-r",
    21866: "koi8-u",
    50220: "iso-2022-jp",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    **{28590 + number: f"iso-8859-{number}" for number in range(1, 16)},
}


@dataclass(frozen=True)
class TnefFile:
    name: str
    media_type: str
    content: bytes
    """For an attached message, another TNEF stream."""


@dataclass(frozen=True)
class TnefMessage:
    message_class: str
    text: str
    files: tuple[TnefFile, ...]


@dataclass
class _TnefProperties:
    """The MAPI properties of a message or an attachment. 8-bit strings stay undecoded."""

    values: dict[int, str | bytes] = field(default_factory=dict)

    def get_bytes(self, *names: int) -> bytes:
        return next((value for name in names if isinstance(value := self.values.get(name), bytes)), b"")

    def get_text(self, charset: str, *names: int) -> str:
        value = next(filter(None, map(self.values.get, names)), "")
        return sanitize_text(value) if isinstance(value, str) else decode_bytes(value, charset)


class TnefDecoder:
    """Decodes the TNEF streams of one email, which share its limits."""

    def __init__(self) -> None:
        self._read_count = 0
        self._text_bytes = 0

    def decode_message(self, data: bytes) -> TnefMessage | None:
        """Return the message in `data`, or None if `data` is malformed."""
        try:
            return self._build_message(*self._read_attributes(data))
        except limits.EmailLimitError:
            raise
        except Exception:  # compressed_rtf raises the base class
            return None

    def _read_attributes(self, data: bytes) -> tuple[_TnefProperties, list[_TnefProperties], str]:
        legacy_properties = {
            TNEF.ATTMESSAGECLASS: properties.MAPI_MESSAGE_CLASS,
            TNEF.ATTBODY: properties.MAPI_BODY,
            TNEF.ATTATTACHTITLE: properties.MAPI_ATTACH_FILENAME,
            TNEF.ATTATTACHDATA: properties.MAPI_ATTACH_DATA_OBJ,
        }
        message, charset, offset = _TnefProperties(), "windows-1252", 6
        attachments: list[_TnefProperties] = []
        while offset + TNEF.MIN_OBJ_SIZE <= len(data):
            self._count_read()
            # An attribute has 9 bytes of header, which end in the length of its data, and a 2-byte checksum.
            if offset + int.from_bytes(data[offset + 5 : offset + 9], "little") + 11 > len(data):
                raise ValueError(f"The attribute at offset {offset} is truncated.")
            attribute = TNEFObject(memoryview(data)[offset:])
            offset += attribute.length
            if attribute.name == TNEF.ATTATTACHRENDDATA:
                attachments.append(_TnefProperties())
            values = (attachments[-1] if attribute.level == TNEF.LVL_ATTACHMENT else message).values
            if attribute.name == TNEF.ATTOEMCODEPAGE:
                charset = _get_charset(attribute.data)
            elif attribute.name in (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT):
                values.update(self._decode_properties(bytes(attribute.data)))
            elif attribute.name in legacy_properties:
                values.setdefault(legacy_properties[attribute.name], bytes(attribute.data))
        return message, attachments, charset

    def _decode_properties(self, data: bytes) -> dict[int, str | bytes]:
        count_read = self._count_read

        class BoundedBytes(bytes):
            def __getitem__(self, key: Any) -> Any:
                count_read()
                return super().__getitem__(key)

        if struct.unpack_from("<I", data)[0] > min(len(data) // 8, _MAX_READS):
            raise ValueError("The property count exceeds the attribute's length.")
        # Latin-1 is lossless, so 8-bit strings can be decoded once their code page is known.
        decoded_properties = mapi.decode_mapi(BoundedBytes(data), "latin-1")
        self._count_read()  # decode_mapi swallows exceptions
        values: dict[int, str | bytes] = {}
        for item in decoded_properties:
            if item.attr_type == mapi.SZMAPI_UNICODE_STRING:
                values[item.name] = item.data
            elif item.attr_type == mapi.SZMAPI_STRING:
                values[item.name] = item.data.encode("latin-1")
            else:
                values[item.name] = b"".join(item.raw_data) if isinstance(item.raw_data, list) else item.raw_data
        return values

    def _build_message(self, message: _TnefProperties, attachments: list[_TnefProperties], charset: str) -> TnefMessage:
        files = tuple(
            TnefFile(
                attachment.get_text(
                    charset,
                    properties.MAPI_ATTACH_LONG_FILENAME,
                    properties.MAPI_ATTACH_FILENAME,
                    properties.MAPI_DISPLAY_NAME,
                ),
                to_single_line(attachment.get_text(charset, properties.MAPI_ATTACH_MIME_TAG)),
                attachment.get_bytes(properties.MAPI_ATTACH_DATA_OBJ).removeprefix(mapi.IMESSAGE_SIG),
            )
            for attachment in attachments
        )
        message_class = message.get_text(charset, properties.MAPI_MESSAGE_CLASS).lower()
        return TnefMessage(message_class, self._extract_text(message, charset).strip(), files)

    def _extract_text(self, message: _TnefProperties, charset: str) -> str:
        if (text := message.get_text(charset, properties.MAPI_BODY)).strip():
            return text
        code_page = message.get_bytes(properties.MAPI_INTERNET_CODEPAGE)
        if html := message.get_text(_get_charset(code_page) if code_page else charset, properties.MAPI_BODY_HTML):
            self._count_text(len(html))
            return html_to_text(html)
        if compressed := message.get_bytes(properties.MAPI_RTF_COMPRESSED):
            self._count_text(len(compressed) * _MAX_RTF_COMPRESSION_RATIO)
            return sanitize_text(rtf_to_text(compressed_rtf.decompress(compressed).decode("latin-1"), errors="replace"))
        return ""

    def _count_read(self) -> None:
        self._read_count += 1
        if self._read_count > _MAX_READS:
            raise limits.EmailLimitError(f"The email's winmail.dat has more than {_MAX_READS:,} values.")

    def _count_text(self, byte_count: int) -> None:
        self._text_bytes += byte_count
        if self._text_bytes > limits.MAX_TEXT_BYTES:
            raise limits.EmailLimitError(limits.TEXT_TOO_LARGE_MESSAGE)


def _get_charset(encoded_code_page: bytes) -> str:
    code_page = int.from_bytes(encoded_code_page[:4], "little")
    return _CHARSETS_BY_CODE_PAGE.get(code_page, f"cp{code_page}")
