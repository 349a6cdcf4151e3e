"""Write tools for `serve`. They call the fake booking system, which records each request."""

import os

import aiohttp

from routing.tools.define import IdempotencyKey, tool


async def _post_booking_change(booking: int, key: str = "") -> dict:
    async with aiohttp.request(
        "POST", os.environ["SOAK_BOOKINGS_URL"], json={"booking": booking, "key": key}
    ) as response:
        return await response.json()


@tool(writes=True, public=True, examples=["Cancel my booking 100007"])
async def cancel_booking(booking: int) -> dict:
    """Cancel a booking."""
    return await _post_booking_change(booking)


@tool(writes=True, public=True, examples=["Extend my booking 100007"])
async def extend_booking(booking: int, key: IdempotencyKey) -> dict:
    """Extend a booking by a night."""
    return await _post_booking_change(booking, key)
