"""Charset decoding, and removal of characters that databases cannot store."""

import re

import webencodings

# Charset labels used in email that the WHATWG Encoding Standard omits or maps to a narrower codec.
_MAIL_CODECS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "x-gbk": "gb18030",
    "cp936": "gb18030",
    "cp932": "cp932",
    "cp949": "cp949",
    "hz-gb-2312": "hz",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-kr": "iso2022_kr",
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
    "us-ascii": "utf-8",
}
_UNSTORABLE_PATTERN = re.compile("[\0\ud800-\udfff\ufeff]")
_CONTROL_CHARACTER_PATTERN = re.compile("[\x01-\x1f\x7f-\x9f]")


def decode_bytes(content: bytes, charset: str | None) -> str:
    charset = (charset or "").strip().lower()
    if charset in _MAIL_CODECS:
        return sanitize_text(content.decode(_MAIL_CODECS[charset], "replace"))
    return sanitize_text(
        webencodings.decode(content, webencodings.lookup(sanitize_text(charset)) or webencodings.UTF8)[0]
    )


def sanitize_text(text: str) -> str:
    return _UNSTORABLE_PATTERN.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def to_single_line(text: str) -> str:
    return " ".join(_CONTROL_CHARACTER_PATTERN.sub(" ", sanitize_text(text)).split())
