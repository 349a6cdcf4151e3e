"""Generates the next migration from the difference between the table models and the existing migrations."""

import sys

from alembic import command
from sqlalchemy import create_engine

from bot.db.migrations.upgrade import REVISIONS, create_alembic_config, upgrade_schema

with create_engine("sqlite://").begin() as connection:
    upgrade_schema(connection)
    command.revision(
        create_alembic_config(connection), sys.argv[1], autogenerate=True, rev_id=f"{len(REVISIONS) + 1:04}"
    )
