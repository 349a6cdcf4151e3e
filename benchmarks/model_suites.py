"""Scores question suites through `deskhand ask --batch` with chat models, as installed, and prints a table.

    python -m benchmarks.model_suites DATA_DIRECTORY SUITE... --url URL --homes DIRECTORY

With DATA_DIRECTORY/model_replay.py as the server, repeat the run until no call fails. The cost is relative to sending
the same calls to a strong model at twenty times the cheap model's price. Without --skip-qualification, it includes the
qualification suite, which runs again in each suite's new home.
"""

import argparse
import json
import runpy
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.suite_homes import build_parser, find_suite_file, prepare_environment, run_deskhand

STRONG_PRICE_RATIO = 20
SCORE_NAMES = ("hit@1", "hit@5", "resolved", "wrong", "answers")

type JsonRows = list[dict]


def count_tokens(environment: dict[str, str]) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for row in map(json.loads, run_deskhand(environment, "costs", "--json").splitlines()):
        tokens[row["tier"]] += row["prompt_tokens"] + row["completion_tokens"]
    return tokens


def run_suite(options: argparse.Namespace, suite: str) -> tuple[JsonRows, JsonRows, Counter[str]]:
    lines = find_suite_file(options.data, suite, "questions.jsonl").read_text(encoding="utf-8").strip().split("\n")
    questions = [row | {"id": f"{suite}/{row['id']}"} for row in map(json.loads, lines[: options.limit])]
    with prepare_environment(options, suite) as environment:
        path = Path(environment["DESKHAND_HOME"]) / "questions.jsonl"
        path.write_text("\n".join(map(json.dumps, questions)))
        output = run_deskhand(environment, "ask", "--batch", path, "--as", "customer")
        (options.homes / f"{suite}.results.jsonl").write_text(output, encoding="utf-8")
        return questions, list(map(json.loads, output.strip().split("\n"))), count_tokens(environment)


def format_row(
    name: str,
    runs: Sequence[tuple[JsonRows, JsonRows, Counter[str]]],
    compute_scores: Callable[[JsonRows, JsonRows], dict],
) -> str:
    questions, results = ([row for run in runs for row in run[index]] for index in (0, 1))
    tokens, scores = sum((run[2] for run in runs), Counter()), compute_scores(questions, results)
    cost = (tokens["cheap"] / STRONG_PRICE_RATIO + tokens["strong"]) / max(tokens.total(), 1)
    cells = [
        name,
        len(questions),
        *(scores[name] for name in SCORE_NAMES),
        f"{sum(result['model_calls'] for result in results) / len(results):.2f}",
        f"{sum(result['tokens'] for result in results) // len(results):,}",
        f"{cost:.1%}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    options = build_parser(__doc__).parse_args()
    compute_scores = runpy.run_path(str(options.data / "score.py"))["score"]
    columns = ("Suite", "Questions", *SCORE_NAMES, "Calls per message", "Tokens per message", "Cost")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    runs = []
    for suite in options.suites:
        runs.append(run_suite(options, suite))
        print(format_row(suite, runs[-1:], compute_scores), flush=True)
    print(format_row("pooled", runs, compute_scores))


if __name__ == "__main__":
    main()
