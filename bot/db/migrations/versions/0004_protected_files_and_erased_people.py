"""Protected knowledge files and erased people"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "knowledge_protected_file",
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("location", sa.String(), nullable=False),
        sa.Column("presence", sa.String(), nullable=False),
        sa.Column("hold_path", sa.String(), nullable=False),
        sa.Column("hold_reason", sa.String(), nullable=False),
        sa.Column("shingles", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("address"),
    )
    op.create_table(
        "erased_person",
        sa.Column("id_hash", sa.String(), nullable=False),
        sa.Column("erased_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id_hash"),
    )
