"""Creates, finds, rotates and revokes API tokens. The database stores only the hash of each secret."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import uuid4

from sqlmodel import Session, select

from bot.auth import accounts
from bot.auth.sessions import generate_token, hash_text
from bot.config.api_scopes import ApiScope
from bot.db.audit_log import record_audit_event
from bot.db.columns import get_current_time
from bot.db.models.api import ApiToken
from bot.errors import UserError
from channels.messages import Person

MAX_TOKEN_TTL_HOURS = 24 * 3660
_TOKEN_NAME_PATTERN = re.compile(r"\w[\w.@-]{0,63}")
_SECRET_PREFIX = "deskhand_"  # lets secret scanners recognize a token


def create_token(
    session: Session,
    name: str,
    actor: Person,
    *,
    scopes: Collection[ApiScope] = (ApiScope.CONVERSATIONS,),
    role: str = "customer",
    account: str | None = None,
    hours: float | None = None,
) -> tuple[ApiToken, str]:
    """Return the new token and its secret, which cannot be retrieved later."""
    if not _TOKEN_NAME_PATTERN.fullmatch(name):
        raise UserError(f"Invalid token name {name!r}. Use one word of up to 64 characters, such as shop-widget.")
    if _find_token_by_name(session, name):
        raise UserError(f"Token {name} already exists. Choose another name, or run `deskhand tokens revoke {name}`.")
    if ApiScope.DECIDE in scopes and account is None:
        raise UserError("The decide scope requires a user token. Pass the console account with --person.")
    if hours is not None and not 0 < hours <= MAX_TOKEN_TTL_HOURS:
        raise UserError(
            f"--hours ({hours:g}) must be above 0 and at most {MAX_TOKEN_TTL_HOURS:,}. Omit it for a permanent token."
        )
    secret = _generate_secret()
    token = ApiToken(
        id=uuid4().hex,
        name=name,
        secret_hash=hash_text(secret),
        scopes=tuple(scope for scope in ApiScope if scope in scopes),
        role=role,
        account_name=None if account is None else accounts.get_account(session, account).name,
        expires_at=None if hours is None else get_current_time() + timedelta(hours=hours),
    )
    session.add(token)
    owner_suffix = f" of {token.account_name}" if token.account_name else ""
    record_audit_event(
        session, actor, f"created the API token {name}{owner_suffix}, as {role}, for {', '.join(token.scopes)}"
    )
    return token, secret


def list_tokens(session: Session) -> Sequence[ApiToken]:
    return session.exec(select(ApiToken).order_by(ApiToken.name)).all()


def rotate_token(session: Session, name: str, actor: Person) -> tuple[ApiToken, str]:
    """Replace the token's secret, and return the token and the new secret. It keeps its conversations."""
    token, secret = _get_token_by_name(session, name), _generate_secret()
    token.secret_hash = hash_text(secret)
    record_audit_event(session, actor, f"rotated the API token {name}")
    return token, secret


def revoke_token(session: Session, name: str, actor: Person) -> None:
    session.delete(_get_token_by_name(session, name))
    record_audit_event(session, actor, f"revoked the API token {name}")


def find_token_by_secret(session: Session, secret: str) -> ApiToken | None:
    token = session.exec(select(ApiToken).where(ApiToken.secret_hash == hash_text(secret))).first()
    return None if token is None or token.has_expired else token


def is_token_valid(session: Session, token: ApiToken) -> bool:
    """Return whether `token` has not been revoked or rotated since it was loaded, and has not expired."""
    stored_token = session.get(ApiToken, token.id)
    return stored_token is not None and stored_token.secret_hash == token.secret_hash and not stored_token.has_expired


def _generate_secret() -> str:
    return f"{_SECRET_PREFIX}{generate_token()}"


def _get_token_by_name(session: Session, name: str) -> ApiToken:
    if token := _find_token_by_name(session, name):
        return token
    raise UserError(f"Token {name!r} does not exist. `deskhand tokens list` lists the tokens.")


def _find_token_by_name(session: Session, name: str) -> ApiToken | None:
    return session.exec(select(ApiToken).where(ApiToken.name == name)).first()
