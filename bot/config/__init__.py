"""Environment settings and the schema of deskhand.toml."""
