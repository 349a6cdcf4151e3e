"""The limits that mail providers put on sending from one mailbox."""

from dataclasses import dataclass, replace

from channels.email.account import MailAccount
from channels.email.addresses import get_domain


@dataclass(frozen=True, slots=True)
class SendLimits:
    per_minute: int = 3000
    per_day: int | None = None
    max_connections: int = 4
    """Also the maximum number of emails that a crash can leave in doubt."""


_GMAIL_LIMITS = SendLimits(per_day=2000)
_EXCHANGE_ONLINE_LIMITS = SendLimits(per_minute=30, per_day=10_000, max_connections=3)
_LIMITS_BY_HOST = {
    "smtp.gmail.com": _GMAIL_LIMITS,
    "smtp.googlemail.com": _GMAIL_LIMITS,
    "smtp.office365.com": _EXCHANGE_ONLINE_LIMITS,
    "smtp-legacy.office365.com": _EXCHANGE_ONLINE_LIMITS,
    "outlook.office365.com": _EXCHANGE_ONLINE_LIMITS,
    "smtp.office365.us": _EXCHANGE_ONLINE_LIMITS,
    "smtp-mail.outlook.com": _EXCHANGE_ONLINE_LIMITS,
}
_PERSONAL_GMAIL_DOMAINS = ("gmail.com", "googlemail.com")
_PERSONAL_GMAIL_DAILY_LIMIT = 500


def get_provider_limits(account: MailAccount) -> SendLimits:
    limits = _LIMITS_BY_HOST.get(account.smtp.host.removesuffix("."), SendLimits())
    if limits is _GMAIL_LIMITS and get_domain(account.address) in _PERSONAL_GMAIL_DOMAINS:
        return replace(limits, per_day=_PERSONAL_GMAIL_DAILY_LIMIT)
    return limits
