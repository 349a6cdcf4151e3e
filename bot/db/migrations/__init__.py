"""Alembic migrations. `python -m bot.db.migrations "description"` generates the next revision."""
