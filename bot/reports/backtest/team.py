"""Infers which addresses in an email archive belong to the support team."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from bot.pipeline.inbound.filters import is_listed
from bot.reports.backtest.mail_files import ArchivedEmail
from channels.email.addresses import get_domain, is_no_reply_address, is_same_mailbox, is_valid_address

_MAX_SAMPLED_EMAILS = 2000
_MAX_RECIPIENTS = 5
_PUBLIC_PROVIDER_PATTERN = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|icloud|me|aol|proton|protonmail|gmx|web|mail|yandex|zoho"
    r"|fastmail|qq|foxmail|163|126|sina|naver)(?:\.[a-z]{2,3}){1,2}"
)


@dataclass(frozen=True, slots=True)
class TeamAddresses:
    mailbox: str
    members: tuple[str, ...]
    """Email addresses, and domains in the form "@example.com"."""
    is_inferred: bool

    def __contains__(self, address: str) -> bool:
        return is_same_mailbox(address, self.mailbox) or is_listed(address, self.members)

    def __str__(self) -> str:
        names = dict.fromkeys(filter(None, (self.mailbox, *self.members)))
        return " and ".join(f"everyone at {name[1:]}" if name.startswith("@") else name for name in names)


def infer_team_addresses(
    emails: Iterable[ArchivedEmail], configured_members: Sequence[str], support_address: str
) -> TeamAddresses:
    """Select the address with the most questions as the mailbox. Include its domain if requesters are external."""
    correspondent_pairs: set[frozenset[str]] = set()
    mailbox_evidence: Counter[str] = Counter()
    thread_starters: Counter[str] = Counter()
    for email in islice((email for email in emails if not email.exclusion_reason), _MAX_SAMPLED_EMAILS):
        senders, recipients = _get_addresses(email, "From"), _get_addresses(email, "To", "Cc")
        starts_thread = not (email.is_sent or "In-Reply-To" in email.headers or "References" in email.headers)
        correspondent_pairs.update(frozenset((sender, recipient)) for sender in senders for recipient in recipients)
        mailbox_evidence.update(
            senders if email.is_sent else _get_addresses(email, "Delivered-To") + (recipients if starts_thread else [])
        )
        thread_starters.update(senders if starts_thread else ())

    # The team also has more correspondents than any customer, which decides when no email starts a thread.
    scores = mailbox_evidence + mailbox_evidence + Counter(address for pair in correspondent_pairs for address in pair)
    ranked_addresses = sorted(scores, key=lambda address: (-scores[address], address))
    if configured_members:
        candidates = filter(None, (support_address, *ranked_addresses))
        mailbox = next((address for address in candidates if is_listed(address, configured_members)), "")
        return TeamAddresses(mailbox, tuple(configured_members), is_inferred=False)
    has_support_address = any(is_same_mailbox(address, support_address) for address in ranked_addresses)
    mailbox = support_address if has_support_address else next(iter(ranked_addresses), support_address)
    internal_thread_count = sum(
        count
        for candidate, count in thread_starters.items()
        if get_domain(candidate) == get_domain(mailbox) and candidate != mailbox
    )
    is_internal_helpdesk = 2 * internal_thread_count > thread_starters.total() - thread_starters[mailbox]
    owns_domain = mailbox and not is_internal_helpdesk and not _PUBLIC_PROVIDER_PATTERN.fullmatch(get_domain(mailbox))
    return TeamAddresses(
        mailbox, (f"@{get_domain(mailbox)}",) if owns_domain else (), is_inferred=not has_support_address
    )


def _get_addresses(email: ArchivedEmail, *headers: str) -> list[str]:
    addresses = (person.id for name in headers for person in email.headers.get_people(name)[:_MAX_RECIPIENTS])
    return [
        address
        for address in dict.fromkeys(addresses)
        if is_valid_address(address) and not is_no_reply_address(address)
    ]
