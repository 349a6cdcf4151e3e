"""Finds links and email addresses that the evidence does not contain."""

import mimetypes
import re
from urllib.parse import unquote

import regex

# Unspaced scripts continue a sentence directly after a link.
_URL_CHARACTER_PATTERN = (
    r"[^\s<>\"`\[\]()|*\\“”«»،\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u3000-\u303f\uff00-\uffef]"
)
EMAIL_ADDRESS_PATTERN = regex.compile(r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
_ADDRESS_PATTERN = regex.compile(
    rf"(?<=\]\()[^\s()]+|(?<![A-Za-z0-9])(?i:[a-z][a-z0-9+]{{1,15}}://|www\.){_URL_CHARACTER_PATTERN}+|{EMAIL_ADDRESS_PATTERN.pattern}"
    # A host name without a scheme. Short labels are excluded, because "p.ex." and "m.in." are abbreviations.
    r"|(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]+\.)+"
    r"(?:(?i:com|org|net)|(?<=[A-Za-z0-9-]{3}\.)(?<!\d\.)[a-z]{2,24}|[a-z]{2,24}(?=/[A-Za-z0-9]))"
    rf"(?![\p{{Latin}}\d])(?:/{_URL_CHARACTER_PATTERN}*)?"
)
# Python's built-in table has no ".org", unlike the system's. Two-letter extensions are also country domains.
_FILE_EXTENSIONS = {item for item in mimetypes.MimeTypes().types_map[True] if len(item) > len(".pl")} - {".zip"}
_PREFIX_PATTERN = re.compile(r"^(?:https?://|mailto:)?(?:www\.)?")


def find_unsupported_addresses(text: str, evidence: str) -> list[str]:
    allowed_addresses = {
        _normalize_address(address) for address in _ADDRESS_PATTERN.findall(evidence.replace("\\_", "_"))
    }
    # A known link may be shortened to its host or page, and an email address to its domain.
    allowed_addresses |= {address.partition(separator)[0] for address in allowed_addresses for separator in "/#?"}
    allowed_addresses |= {
        address.partition("@")[2] for address in allowed_addresses if EMAIL_ADDRESS_PATTERN.fullmatch(address)
    }
    addresses = filter(_is_address, _ADDRESS_PATTERN.findall(text.replace("\\_", "_")))
    return list(
        dict.fromkeys(
            address.rstrip(".,;:!?") for address in addresses if _normalize_address(address) not in allowed_addresses
        )
    )


def remove_addresses(text: str) -> str:
    return _ADDRESS_PATTERN.sub(lambda match: match[0] if match[0].startswith("tel:") else " ", text)


def _is_address(candidate: str) -> bool:
    """Exclude file names, which resemble host names, and tel: links, whose digits are verified as numbers."""
    is_file_name = re.fullmatch(r"[\w-]+\.\w+", candidate) and f".{candidate.partition('.')[2]}" in _FILE_EXTENSIONS
    return not (is_file_name or candidate.startswith("tel:"))


def _normalize_address(address: str) -> str:
    # Turkish attaches a suffix with an apostrophe: example.com/help'e.
    address = re.sub(r"['’]\w{0,6}\W*$", "", unquote(address).lower())
    return _PREFIX_PATTERN.sub("", address).rstrip(".,;:!?؟।/_")
