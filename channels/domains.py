"""Relates email addresses to organisations by their domains."""

import re

_PUBLIC_MAIL_DOMAIN_PATTERN = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|mac|proton|protonmail|pm|gmx|web|mail|zoho"
    r"|yandex|fastmail|qq|foxmail|163|126|yeah|sina|sohu|139|naver|orange|free|libero|t-online|comcast)(\.\w{2,3}){1,2}"
)


def is_public_mail_domain(domain: str) -> bool:
    return _PUBLIC_MAIL_DOMAIN_PATTERN.fullmatch(domain) is not None


def is_in_organisation(address: str, member_address: str) -> bool:
    """Return whether both addresses have one private domain, or one's domain is the parent of the other's."""
    parent_domain, domain = sorted((address.partition("@")[2], member_address.partition("@")[2]), key=len)
    return (
        "." in parent_domain
        and parent_domain in (domain, domain.partition(".")[2])
        and not is_public_mail_domain(parent_domain)
    )
