"""Options and homes shared by the benchmarks that run question suites against chat models."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUNDLED_DATA_DIRECTORY = Path(__file__).parent / "data"


def build_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory that contains suites/")
    parser.add_argument("suites", nargs="+", help="names in suites/, or in benchmarks/data")
    parser.add_argument("--url", required=True, help="an OpenAI-compatible server")
    parser.add_argument("--cheap", default="cheap", help="the cheap model's name")
    parser.add_argument("--strong", default="strong", help="the strong model's name, or an empty string")
    parser.add_argument("--limit", type=int, default=120, help="questions per suite, from the start of its file")
    parser.add_argument("--skip-qualification", action="store_true")
    parser.add_argument("--homes", type=Path, required=True, help="keeps ingested knowledge between runs")
    return parser


def find_suite_file(data_directory: Path, suite: str, name: str) -> Path:
    public_path = data_directory.resolve() / "suites" / suite / name
    return public_path if public_path.exists() else BUNDLED_DATA_DIRECTORY / suite / name


def run_deskhand(environment: dict[str, str], *arguments: str | Path) -> str:
    inherited_environment = {name: value for name, value in os.environ.items() if not name.startswith("DESKHAND_")}
    command = [Path(sys.executable).with_name("deskhand"), *arguments]
    return subprocess.check_output(
        command, env=inherited_environment | environment, cwd=environment["DESKHAND_HOME"], text=True
    )


@contextmanager
def prepare_environment(options: argparse.Namespace, suite: str) -> Iterator[dict[str, str]]:
    """Yield environment variables for a temporary copy of the suite's home, so that no run affects the next."""
    home = options.homes.resolve() / suite
    if not home.exists():
        home.mkdir(parents=True)
        knowledge_directory = find_suite_file(options.data, suite, "knowledge")
        run_deskhand({"DESKHAND_HOME": str(home)}, "ingest", knowledge_directory, "--public")
    with tempfile.TemporaryDirectory() as directory:
        environment = {"DESKHAND_HOME": shutil.copytree(home, directory, dirs_exist_ok=True)}
        if options.skip_qualification:
            Path(directory, "deskhand.toml").write_text('[models]\nqualification = "skip"')
        for tier, name in {"CHEAP": options.cheap, "STRONG": options.strong}.items():
            if name:
                environment |= {f"DESKHAND_{tier}_MODEL": name, f"DESKHAND_{tier}_MODEL_URL": options.url}
        yield environment
