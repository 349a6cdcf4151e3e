"""Writes a new installation's initial files, without overwriting existing ones."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from bot.config.settings import ENV_FILE, Settings
from bot.errors import UserError
from channels.slack.manifest import render_manifest

MANIFEST_FILE = Path("slack-manifest.json")


def write_initial_files(settings: Settings) -> Iterator[tuple[Path, bool]]:
    """Yield each file's path, and whether it was created."""
    templates = files(__package__)
    for path, text, mode in (
        (ENV_FILE, templates.joinpath("env.example").read_text(encoding="utf-8"), 0o600),
        (settings.config_path, templates.joinpath("deskhand.toml").read_text(encoding="utf-8"), 0o644),
        (MANIFEST_FILE, render_manifest(), 0o644),
    ):
        is_new = not path.exists()
        try:
            if is_new:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode)
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise UserError(f"{path} cannot be written: {error.strerror}. Choose a writable directory.") from None
        yield path.resolve(), is_new
