"""Sender verification from the trusted receiver's Authentication-Results header (RFC 8601)."""

import re

from channels.email.addresses import get_domain, is_valid_address
from channels.email.parsing.headers import EmailHeaders

_MICROSOFT_RECEIVER = "microsoft365"
_MICROSOFT_AUTHSERV_ID = "mx.microsoft.com"
_TOKEN_PATTERN = re.compile(r'\\.|["()]|[^\\"()]+')
_SIGNER_PROPERTIES = {"dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def is_sender_verified(headers: EmailHeaders, trusted_receiver: str) -> bool:
    authors = {person.id for person in headers.get_people("From") if "@" in person.id}
    if not trusted_receiver or headers.count_values("From") != 1 or len(authors) != 1 or not is_valid_address(*authors):
        return False
    # Only the topmost header is written by the receiver. The others may be forged by the sender.
    clauses = _strip_comments(headers.get_raw("Authentication-Results").lower()).split(";")
    # Exchange Online wrote no authserv-id until 2026.
    receiver = _MICROSOFT_AUTHSERV_ID if "=" in clauses[0] else next(iter(clauses[0].split()), "")
    is_microsoft = receiver == _MICROSOFT_AUTHSERV_ID
    if trusted_receiver.lower() not in (receiver, _MICROSOFT_RECEIVER if is_microsoft else None):
        return False
    from_domain = get_domain(*authors)
    results = [_parse_result(clause) for clause in clauses if "=" in clause]
    if any(method in ("dmarc", "compauth") and verdict == "fail" for method, verdict, _ in results):
        return False
    dmarc_results = [
        (verdict, properties.get("header.from")) for method, verdict, properties in results if method == "dmarc"
    ]
    if dmarc_results == [("pass", from_domain)]:
        return True
    # Exchange Online writes each method once and quotes no value, so a repeated method may be the sender's text.
    if is_microsoft and len({method for method, _, _ in results}) < len(results):
        return False
    return any(
        verdict == "pass" and _is_aligned(from_domain, properties[name].rpartition("@")[2])
        for method, verdict, properties in results
        for name in _SIGNER_PROPERTIES.get(method, ())
        if name in properties
    )


def _parse_result(clause: str) -> tuple[str, str, dict[str, str]]:
    pairs = [word.partition("=")[::2] for word in clause.split()]
    return (*pairs[0], dict(pairs[1:]))


def _is_aligned(from_domain: str, signer_domain: str) -> bool:
    return from_domain == signer_domain or ("." in signer_domain and from_domain.endswith(f".{signer_domain}"))


def _strip_comments(value: str) -> str:
    """Remove comments and neutralize quoted strings, which are sender-controlled and may contain "; dmarc=pass".

    Return "" if one is left open, because it would hide the receiver's remaining results.
    """
    tokens, depth, in_quotes = [], 0, False
    for token in _TOKEN_PATTERN.findall(value):
        if token == '"' and not depth:
            in_quotes = not in_quotes
        elif token in ("(", ")") and not in_quotes:
            depth = max(0, depth + (1 if token == "(" else -1))
        elif not depth:
            tokens.append(re.sub(r"[;\s=]", "_", token) if in_quotes else token)
    return "" if depth or in_quotes else "".join(tokens)
