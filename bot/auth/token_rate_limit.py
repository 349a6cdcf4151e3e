"""The rate limit of API tokens. It is counted in memory, so that a read request needs no write transaction."""

import math
from collections import defaultdict

from pyrate_limiter import Duration, InMemoryBucket, Rate, RateItem


class TokenRateLimiter:
    """A sliding window of one minute for each token. Rejected requests do not count."""

    def __init__(self, requests_per_minute: int) -> None:
        self.requests_per_minute = requests_per_minute
        self._buckets = defaultdict[str, InMemoryBucket](
            lambda: InMemoryBucket([Rate(requests_per_minute, Duration.MINUTE)])
        )

    def admit_request(self, token_id: str, now_seconds: float) -> int:
        """Count a request and return 0, or return the seconds until the token may send one."""
        bucket, item = self._buckets[token_id], RateItem(token_id, round(1000 * now_seconds))
        bucket.leak(item.timestamp)
        if bucket.put(item):
            return 0
        wait_milliseconds = bucket.waiting(item)
        assert isinstance(wait_milliseconds, int)
        return max(1, math.ceil(wait_milliseconds / 1000))
