"""Channel exceptions. Each message states the cause and, where there is one, the fix."""


class ChannelError(Exception):
    """A setting is invalid or a server is unavailable."""


class RetryableError(ChannelError):
    """A transient failure. If `in_doubt`, the message may have been delivered, and a retry must check first."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None, in_doubt: bool = False) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds
        self.in_doubt = in_doubt


class DailyQuotaError(RetryableError):
    """The account has used its daily sending quota, which clears within 24 hours."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after_seconds=15 * 60)


class UndeliverableError(ChannelError):
    """The message was permanently rejected."""


class DeliveryUnknownError(ChannelError):
    """The message may have been delivered and this cannot be checked, so it must not be resent."""
