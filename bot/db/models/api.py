from datetime import datetime

from sqlmodel import Field, SQLModel

from bot.config.api_scopes import ApiScope
from bot.db.columns import create_id_field, create_json_field, get_current_time
from channels.messages import Person


class ApiToken(SQLModel, table=True):
    """An API bearer token. Only the hash of its secret is stored."""

    __tablename__ = "api_token"

    id: str = Field(primary_key=True)
    """Random, so that a later token with the same name cannot access this token's conversations."""
    name: str = Field(unique=True)
    secret_hash: str = Field(unique=True, repr=False)
    scopes: tuple[ApiScope, ...] = create_json_field(tuple[ApiScope, ...])
    role: str
    account_name: str | None = Field(default=None, foreign_key="account.name", ondelete="CASCADE", index=True)
    """The account of a user token. None for a service token."""
    created_at: datetime = Field(default_factory=get_current_time)
    expires_at: datetime | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= get_current_time()

    @property
    def principal(self) -> Person:
        """The actor recorded in the audit log."""
        return Person(id=self.account_name or f"token {self.name}", verified=self.account_name is not None)


class FormPost(SQLModel, table=True):
    """A contact form submission within the last hour, stored for rate limiting."""

    __tablename__ = "form_post"

    id: int = create_id_field()
    client_hash: str = Field(index=True)
    created_at: datetime = Field(default_factory=get_current_time, index=True)
