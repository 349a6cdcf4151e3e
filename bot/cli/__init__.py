"""The `deskhand` command. Commands import their dependencies lazily, so that `--help` is fast."""
