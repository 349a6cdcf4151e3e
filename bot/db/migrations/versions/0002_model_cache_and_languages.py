"""Model cache and languages"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "model_cache",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_model_cache_created_at", "model_cache", ["created_at"])

    op.execute("DELETE FROM answer_cache")  # these answers have no language or confidence, and passed weaker checks
    op.add_column("answer_cache", sa.Column("language", sa.String(), nullable=False, server_default="en"))
    op.add_column("answer_cache", sa.Column("confidence", sa.Float(), nullable=False, server_default="0"))

    op.add_column("run", sa.Column("language", sa.String(), nullable=False, server_default=""))

    op.add_column("knowledge_location", sa.Column("base_url", sa.String(), nullable=True))

    op.add_column("inbox", sa.Column("earlier_in_batch", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("inbox", sa.Column("needs_suggestion", sa.Boolean(), nullable=False, server_default=sa.false()))
