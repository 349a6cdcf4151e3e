"""Validation and classification of email addresses."""

import re

_ADDRESS_PATTERN = re.compile(
    r"[a-z0-9!#$%&'*+/=?^_`{|}~.-]{1,64}@[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63}){0,10}", re.I | re.A
)
_NO_REPLY_PATTERN = re.compile(
    r"(^|[._+-])(no[._-]?reply|do[._-]?not[._-]?reply|ne[._-]?pas[._-]?repondre|no[._-]?responder"
    r"|nicht[._-]?antworten|keine[._-]?antwort|non[._-]?rispondere|nao[._-]?responda)|^bounces?($|[+=-])|-bounces($|\+)"
)
_DAEMON_PATTERN = re.compile(r"mail(er)?[._-]?(daemon|delivery)|^microsoftexchange[0-9a-f]{32}$")


def is_valid_address(text: str) -> bool:
    """Return whether `text` is one bare address that is safe in a header and in an SMTP command."""
    return _ADDRESS_PATTERN.fullmatch(text) is not None and "=?" not in text


def get_local_part(address: str) -> str:
    return address.partition("@")[0]


def get_domain(address: str) -> str:
    return address.partition("@")[2]


def is_same_mailbox(first_address: str, second_address: str) -> bool:
    """Compare two addresses, ignoring subaddresses: support+billing@ is delivered to support@."""
    return (
        get_domain(first_address) == get_domain(second_address)
        and get_local_part(first_address).partition("+")[0] == get_local_part(second_address).partition("+")[0]
    )


def is_mailer_daemon(address: str) -> bool:
    return _DAEMON_PATTERN.search(get_local_part(address)) is not None


def is_no_reply_address(address: str) -> bool:
    return is_mailer_daemon(address) or _NO_REPLY_PATTERN.search(get_local_part(address)) is not None
