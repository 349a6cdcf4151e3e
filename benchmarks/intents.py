"""Measures how messages are classified with no language model.

    python benchmarks/intents.py DATA_DIRECTORY [--show] [--only languages english suites retail speed]

`--show` lists the misclassified messages among the calibration texts. Held-out messages, the recordings and the aws-
docs questions are only counted, so that nothing is tuned to them.
"""

import argparse
import json
import statistics
import time
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bot.config.loader import load_config
from routing.intent.classifier import IntentClassifier, ToolHint, is_human_request
from routing.intent.signals import is_case_specific, is_confirmation, is_negative_feedback, is_repeated_question
from routing.intent.urgency import detect_urgent_category
from routing.questions import extract_queries
from routing.tools.registry import ToolRegistry

SHOP_DIRECTORY = Path(__file__).parent.parent / "examples/shop"
HELD_OUT_DIRECTORY = Path(__file__).parent.parent / "tests/routing/intent"
CLASSIFIER_WITHOUT_TOOLS = IntentClassifier([])


def build_shop_classifier() -> IntentClassifier:
    tools = ToolRegistry(
        load_config(SHOP_DIRECTORY / "deskhand.toml", required=True), SHOP_DIRECTORY, {}
    ).tools.values()
    return IntentClassifier([ToolHint(tool.name, tool.description, tool.traits.examples) for tool in tools])


def read_records(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_held_out(name: str) -> dict:
    return tomllib.loads((HELD_OUT_DIRECTORY / name).read_text(encoding="utf-8"))


def has_route(classifier: IntentClassifier, route: str, text: str) -> bool:
    return classifier.classify_message(text).route == route


def build_long_email(background: str, message: str) -> str:
    return f"{background}\n\n{background} {message}\n\n{background}"


def print_rate(
    name: str, cases: Sequence, predicate: Callable, *, expected: bool = True, shows_misses: bool = False
) -> None:
    misses = [case for case in cases if bool(predicate(case)) != expected]
    print(f"{name:48} {len(cases) - len(misses):4} of {len(cases):4}  {100 - 100 * len(misses) / len(cases):5.1f}%")
    for case in misses if shows_misses else ():
        print(f"      {case!r:.300}")


def measure_languages() -> None:
    """Print a Markdown table: for each check and language, the count of messages for which the check is true."""
    languages = read_held_out("held_out_languages.toml")
    checks = [
        ("Urgent: recall", "urgent", detect_urgent_category, False),
        ("Urgent: recall in a long email", "urgent", detect_urgent_category, True),
        ("Urgent: false alarms", "calm", detect_urgent_category, False),
        ("Urgent: false alarms in a long email", "calm", detect_urgent_category, True),
        ("Urgent: false alarms on requests for a person", "person", detect_urgent_category, False),
        ("Person: recall", "person", is_human_request, False),
        ("Person: recall in a long email", "person", is_human_request, True),
        ("Person: false alarms", "calm", is_human_request, False),
        ("Greeting or thanks: recall", "chat", partial(has_route, CLASSIFIER_WITHOUT_TOOLS, "chat"), False),
        ("Greeting or thanks: false alarms", "calm", partial(has_route, CLASSIFIER_WITHOUT_TOOLS, "chat"), False),
        ("Yes: recall", "yes", is_confirmation, False),
        ("Yes: false alarms", "not_yes", is_confirmation, False),
        ("Did not help: recall", "not_helped", is_negative_feedback, False),
        ("Did not help: false alarms", "calm", is_negative_feedback, False),
        ("Two questions are split", "two_questions", lambda text: len(extract_queries(text)) == 2, False),
    ]
    print(f"| Check | {' | '.join(languages)} | All |\n{'|---' * (len(languages) + 2)}|")
    for name, key, predicate, is_in_long_email in checks:
        results = [
            [
                bool(predicate(build_long_email(cases["background"], text) if is_in_long_email else text))
                for text in cases[key]
            ]
            for cases in languages.values()
        ]
        results.append([result for row in results for result in row])
        print(f"| {name} | {' | '.join(f'{sum(row)}/{len(row)}' for row in results)} |")


def measure_english() -> None:
    cases, classifier = read_held_out("held_out.toml"), build_shop_classifier()
    print_rate(
        "held out: urgent", [text for texts in cases["urgent"].values() for text in texts], detect_urgent_category
    )
    print_rate("held out: not urgent", cases["calm"]["messages"], detect_urgent_category, expected=False)
    for route, messages in cases["routes"].items():
        print_rate(f"held out: {route}", messages, partial(has_route, classifier, route))
    signals = {
        "not_helped": is_negative_feedback,
        "own_case": is_case_specific,
        "repeats": lambda text_pair: is_repeated_question(text_pair[1], text_pair[:1]),
    }
    for name, signal in signals.items():
        print_rate(f"held out: {name}", cases[name]["yes"], signal)
        print_rate(f"held out: not {name}", cases[name]["no"], signal, expected=False)
    print_rate("held out: one question", cases["questions"]["one"], lambda text: len(extract_queries(text)) == 1)
    print_rate("held out: two questions", cases["questions"]["two"], lambda text: len(extract_queries(text)) == 2)


def measure_retail(data_directory: Path) -> None:
    classifier = build_shop_classifier()
    requests = [
        next(turn["content"] for turn in recording["messages"] if turn["role"] == "user")
        for recording in read_records(data_directory / "retail/recordings.jsonl")
    ]
    questions = [record["text"] for record in read_records(data_directory / "suites/aws-docs/questions.jsonl")]
    for name, messages, route in (("retail openings", requests, "task"), ("aws-docs", questions, "faq")):
        print_rate(f"{name}: {route}", messages, partial(has_route, classifier, route))
        print_rate(f"{name}: not urgent", messages, detect_urgent_category, expected=False)
    print_rate("retail openings: a tool covers it", requests, lambda text: classifier.classify_message(text).tool)


def measure_suites(data_directory: Path, shows_misses: bool) -> None:
    for path in sorted(data_directory.glob("suites/*/calibration.jsonl")):
        suite, messages = path.parent.name, [record["text"] for record in read_records(path)]
        results = {
            text: (detect_urgent_category(text), CLASSIFIER_WITHOUT_TOOLS.classify_message(text).route)
            for text in messages
        }
        print_rate(f"{suite}: not split", messages, lambda text: len(extract_queries(text)) == 1)
        urgent_texts = {text for text, (urgent_category, _) in results.items() if urgent_category}
        print_rate(
            f"{suite}: not urgent", messages, urgent_texts.__contains__, expected=False, shows_misses=shows_misses
        )
        for route in ("human", "chat", "task"):
            routed_texts = {text for text, (_, actual_route) in results.items() if actual_route == route}
            print_rate(
                f"{suite}: not {route}",
                messages,
                routed_texts.__contains__,
                expected=False,
                shows_misses=shows_misses and route != "task",
            )


def measure_speed() -> None:
    def measure_milliseconds(text: str) -> float:
        start = time.process_time()
        extract_queries(text)
        detect_urgent_category(text)
        CLASSIFIER_WITHOUT_TOOLS.classify_message(text)
        is_case_specific(text)
        return 1000 * (time.process_time() - start)

    templates = {
        "en": "We ordered {} chairs for the hall last year, and they arrived on time.",
        "de": "Wir haben letztes Jahr {} Stühle für den Saal bestellt, und sie kamen pünktlich an.",
    }
    for language, template in templates.items():
        for sentence_count, repeat_count in ((1, 21), (15, 5), (1500, 1)):
            emails = (
                " ".join(template.format(f"{sentence_count}{run}{index}") for index in range(sentence_count))
                for run in range(repeat_count)
            )
            median = statistics.median(map(measure_milliseconds, emails))
            print(f"CPU for {sentence_count} sentences in {language}: {median:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--only", nargs="+", choices=["languages", "english", "suites", "retail", "speed"])
    arguments = parser.parse_args()
    sections = {
        "languages": measure_languages,
        "english": measure_english,
        "suites": partial(measure_suites, arguments.data_directory, arguments.show),
        "retail": partial(measure_retail, arguments.data_directory),
        "speed": measure_speed,
    }
    for section in arguments.only or sections:
        sections[section]()
