"""Runs question suites through the real command line, as installed and after `calibrate`, and prints a table.

Usage: python benchmarks/suites.py DATA_DIRECTORY [SUITE...] [--homes DIRECTORY] [--no-calibration]

DATA_DIRECTORY contains score.py and suites/. A SUITE is a name in suites/, or a directory. With --homes, each suite's
ingested knowledge is kept for the next run. No model is configured.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

METRIC_NAMES = ("hit@1", "hit@5", "reach@5", "resolved", "wrong", "answers")


def run_deskhand(home: Path, *arguments: str | Path) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DESKHAND_")}
    command = [Path(sys.executable).with_name("deskhand"), *arguments]
    environment["DESKHAND_HOME"] = str(home)
    return subprocess.run(command, env=environment, cwd=home, check=True, stdout=subprocess.PIPE, text=True).stdout


def score_suite(data_directory: Path, suite: Path, home: Path) -> dict[str, float]:
    questions, results = suite / "questions.jsonl", home / "results.jsonl"
    results.write_text(run_deskhand(home, "ask", "--batch", questions), encoding="utf-8")
    return json.loads(subprocess.check_output([sys.executable, data_directory / "score.py", questions, results]))


def run_suite(data_directory: Path, suite: Path, home: Path, *, calibrate: bool) -> dict[str, dict[str, float]]:
    home.mkdir(parents=True, exist_ok=True)
    run_deskhand(home, "ingest", suite / "knowledge", "--public")
    scores = {"as installed": score_suite(data_directory, suite, home)}
    if calibrate and (calibration_path := suite / "calibration.jsonl").exists():
        with tempfile.TemporaryDirectory() as temporary_directory:
            home_copy = shutil.copytree(home, Path(temporary_directory) / "home")
            is_certified = "Uncertified" not in run_deskhand(home_copy, "calibrate", calibration_path)
            scores["calibrated, certified" if is_certified else "calibrated, uncertified"] = score_suite(
                data_directory, suite, home_copy
            )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--homes", type=Path)
    parser.add_argument("--no-calibration", action="store_true")
    options = parser.parse_args()
    data_directory = options.data.resolve()
    suites = [
        Path(name).resolve() if Path(name).is_dir() else data_directory / "suites" / name for name in options.suites
    ]

    print(f"| Suite | Set-up | {' | '.join(METRIC_NAMES)} |\n|{'---|' * (len(METRIC_NAMES) + 2)}")
    answerable_count = answer_count = error_count = 0
    with tempfile.TemporaryDirectory() as temporary_directory:
        for suite in suites or sorted((data_directory / "suites").iterdir()):
            scores = run_suite(
                data_directory,
                suite,
                (options.homes or Path(temporary_directory)).resolve() / suite.name,
                calibrate=not options.no_calibration,
            )
            for setup, metrics in scores.items():
                print(
                    f"| {suite.name} | {setup} | {' | '.join(str(metrics[name]) for name in METRIC_NAMES)} |",
                    flush=True,
                )
            lines = (suite / "questions.jsonl").read_text(encoding="utf-8").strip().split("\n")
            has_answer = [bool(json.loads(line)["expect"]) for line in lines]
            if not all(has_answer):
                default_metrics = scores["as installed"]
                answerable_count += sum(has_answer)
                answer_count += default_metrics["answers"]
                error_count += round(default_metrics["answers"] * default_metrics["wrong"] / 100)
    if answer_count:
        resolved_percent = 100 * (answer_count - error_count) / answerable_count
        error_percent = 100 * error_count / answer_count
        print(f"| pooled | as installed | | | | {resolved_percent:.1f} | {error_percent:.1f} | {answer_count} |")


if __name__ == "__main__":
    main()
