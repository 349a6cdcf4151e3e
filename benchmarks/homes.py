"""Reusable home directories with a suite ingested, so that vectors are not re-encoded on every run."""

import argparse
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import harness
from bot.config.settings import Settings
from bot.corpus.repository import StoredCorpus
from bot.db.database import Database


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--homes", type=harness.to_absolute_path, help="keep ingested knowledge here for the next run")
    parser.add_argument(
        "--vectors", type=harness.to_absolute_path, help="a home to copy stored vectors from; it is only read"
    )
    parser.add_argument("--pages", type=int, help="use a seeded sample of the aws-docs pages")


def prepare_pages(options: argparse.Namespace, directory: Path) -> Path:
    """Return the aws-docs directory, or with --pages a seeded sample of it, copied into `directory`."""
    knowledge_directory = options.data / "suites/aws-docs/knowledge"
    if not options.pages:
        return knowledge_directory
    sample_directory = directory / f"pages-{options.pages}"
    for page in random.Random(0).sample(sorted(knowledge_directory.rglob("*.md")), options.pages):
        copy_path = sample_directory / page.relative_to(knowledge_directory)
        copy_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(page, copy_path)
    return sample_directory


async def prepare_home(suite: str, options: argparse.Namespace) -> Path:
    """Return a home with `suite` ingested. Query a `copy_home` of it, so that no state leaks between runs."""
    directory, is_sampled = options.homes or Path.cwd(), suite == "aws-docs" and options.pages
    home = directory / (f"{suite}-{options.pages}" if is_sampled else suite)
    if options.vectors and not home.exists():
        _copy_vectors(options.vectors, home)
    await harness.ingest_knowledge(
        home, prepare_pages(options, directory) if is_sampled else options.data / "suites" / suite / "knowledge"
    )
    return home


def copy_home(home: Path) -> Path:
    return shutil.copytree(home, Path(tempfile.mkdtemp(dir=Path.cwd())), dirs_exist_ok=True)


def _copy_vectors(source: Path, home: Path) -> None:
    # Opening a SQLite database, even to read, creates files in its directory.
    with tempfile.TemporaryDirectory() as directory:
        for file in source.glob("deskhand.db*"):
            shutil.copy(file, directory)
        with closing(sqlite3.connect(Path(directory) / "deskhand.db")) as connection:
            vectors = dict(connection.execute("SELECT digest, vector FROM knowledge_vector"))
    home.mkdir(parents=True)
    with closing(Database(Settings(home=home).database_location)) as database:
        StoredCorpus(database).save_vectors(vectors)
