"""Migrates a database to the latest revision. Alembic is slow to import, so it is imported lazily."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text
lazy from alembic import command
lazy from alembic.config import Config

from bot.errors import UserError

MIGRATIONS_DIRECTORY = Path(__file__).parent
REVISIONS = sorted(path.name[:4] for path in (MIGRATIONS_DIRECTORY / "versions").glob("[0-9][0-9][0-9][0-9]_*.py"))


def is_schema_current(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision not in REVISIONS:
        raise UserError(
            f"The database was written by a newer Deskhand (revision {revision}). Upgrade Deskhand to open it."
        )
    return bool(revision == REVISIONS[-1])


def upgrade_schema(connection: Connection) -> None:
    command.upgrade(create_alembic_config(connection), "head")


def create_alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    return config
