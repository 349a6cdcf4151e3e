"""Rate limits for login attempts. A single client address cannot lock an account for all other addresses."""

from datetime import timedelta

from sqlmodel import Session, col, delete, func, select

from bot.auth.sessions import hash_text
from bot.db.columns import get_current_time
from bot.db.models.auth import LoginAttempt
from bot.errors import UserError

WINDOW_MINUTES = 15
MAX_ATTEMPTS_PER_NAME_AND_ADDRESS = 5
MAX_ATTEMPTS_PER_ADDRESS = 30
MAX_ATTEMPTS_PER_NAME = 50


class LoginRateLimitError(UserError):
    pass


def record_attempt(session: Session, name: str, client_address: str) -> None:
    """Record an attempt or raise LoginRateLimitError. Call it before verification, so concurrent attempts count."""
    window_start = get_current_time() - timedelta(minutes=WINDOW_MINUTES)
    session.exec(delete(LoginAttempt).where(col(LoginAttempt.created_at) < window_start))
    same_name = col(LoginAttempt.name_hash) == hash_text(name)
    same_address = col(LoginAttempt.client_address) == client_address
    limits = (
        (same_name & same_address, MAX_ATTEMPTS_PER_NAME_AND_ADDRESS),
        (same_address, MAX_ATTEMPTS_PER_ADDRESS),
        (same_name, MAX_ATTEMPTS_PER_NAME),
    )
    for condition, limit in limits:
        if session.exec(select(func.count()).select_from(LoginAttempt).where(condition)).one() >= limit:
            raise LoginRateLimitError(f"Too many failed sign-in attempts. Try again in {WINDOW_MINUTES} minutes.")
    session.add(LoginAttempt(name_hash=hash_text(name), client_address=client_address))


def clear_attempts(session: Session, name: str, client_address: str | None = None) -> None:
    statement = delete(LoginAttempt).where(col(LoginAttempt.name_hash) == hash_text(name))
    session.exec(
        statement if client_address is None else statement.where(col(LoginAttempt.client_address) == client_address)
    )
