"""Database connections, transactions, table models and migrations."""
