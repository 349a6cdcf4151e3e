"""The Alembic environment. It uses the connection that was passed to `create_alembic_config`."""

from typing import Literal

from alembic import context
from sqlalchemy import TypeDecorator

from bot.db.models import metadata


def _render_base_type(kind: str, item: object, _: object) -> str | Literal[False]:
    """Render a custom type as its SQLAlchemy base type, so that migrations do not depend on application code."""
    return f"sa.{item.impl_instance!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=lambda name, kind, _: kind != "table" or name in metadata.tables,  # skip DBOS's tables
    render_item=_render_base_type,
    render_as_batch=True,
)
context.run_migrations()
