from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from routing.models.retries import get_retry_delay


@pytest.mark.parametrize(
    ("headers", "retry_count", "minimum", "maximum"),
    [
        ({"retry-after": "7"}, 0, 7, 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, 0, 6.5, 6.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0, 0, 0),
        ({"retry-after": "soon"}, 0, 0.375, 0.625),
        ({}, 3, 3, 5),
    ],
)
def test_delay_follows_retry_after_or_backs_off(headers, retry_count, minimum, maximum):
    assert minimum <= get_retry_delay(429, headers, retry_count) <= maximum


def test_retry_after_date_is_converted_to_delay():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)

    assert get_retry_delay(429, {"retry-after": tomorrow}, 0) == pytest.approx(86_400, rel=0.01)
