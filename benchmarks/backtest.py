"""Times `deskhand backtest` on mboxes built from a question suite, with no model, and prints a table.

Usage: python benchmarks/backtest.py SUITE_DIRECTORY [--mails 500 5000] [--unanswered] [--keep DIRECTORY]

Each question is a customer email followed by the team's reply. With --unanswered every email starts a thread, which is
the worst case for that email count. Replies are generated from the suite's stored answers, so only the time and memory
results are meaningful. With --keep, the archives and reports are saved in that directory.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from itertools import count, islice
from pathlib import Path

from suites import run_deskhand

SUPPORT_ADDRESS = "Support <support@bank.example>"
CUSTOMER_NAMES = ("Ada", "Bo", "Carmen", "Dev", "Elif", "Femi", "Greta")
SUBJECTS = ("Question", "Quick question", "Support request", "Hello", "Query")
FALLBACK_ANSWER = "That depends on the account type. The app shows the details under Settings, in section {}."


def generate_emails(suite_directory: Path, *, with_replies: bool) -> Iterator[EmailMessage]:
    lines = (suite_directory / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    with (suite_directory / "knowledge" / "faq.csv").open(encoding="utf-8") as faq_file:
        answers = {row["id"]: row["answer"] for row in csv.DictReader(faq_file)}
    for index in count():
        question, name = json.loads(lines[index % len(lines)]), CUSTOMER_NAMES[index % len(CUSTOMER_NAMES)]
        customer, subject = f"{name} <customer{index}@example.org>", SUBJECTS[index % len(SUBJECTS)]
        sent_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=index)
        yield build_email(
            f"q{index}", customer, SUPPORT_ADDRESS, subject, sent_at, f"Hi,\n\n{question['text']}\n\nThanks,\n{name}\n"
        )
        if with_replies:
            answer = next(
                (answers[source_id] for source_id in question["expect"] if source_id in answers),
                FALLBACK_ANSWER.format(index),
            )
            quote = f"On {sent_at:%d %b %Y}, {customer} wrote:\n> {question['text']}"
            text = f"Hi {name},\n\n{answer}\n\nBest,\nSam\n\n{quote}\n"
            reply = build_email(
                f"r{index}", SUPPORT_ADDRESS, customer, f"Re: {subject}", sent_at + timedelta(minutes=40), text
            )
            reply["In-Reply-To"] = f"<q{index}@mail.example>"
            yield reply


def build_email(
    message_id: str, sender: str, recipient: str, subject: str, sent_at: datetime, text: str
) -> EmailMessage:
    message = EmailMessage()
    message["Message-ID"], message["Date"] = f"<{message_id}@mail.example>", format_datetime(sent_at)
    message["From"], message["To"], message["Subject"] = sender, recipient, subject
    message.set_content(text)
    return message


def measure_backtest(home: Path, archive: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DESKHAND_")}
    command = [Path(sys.executable).with_name("deskhand"), "backtest", archive, "--json"]
    command += ["--out", archive.with_suffix(".html")]
    started_at = time.perf_counter()
    with subprocess.Popen(
        command, env=environment | {"DESKHAND_HOME": str(home)}, cwd=home, stdout=subprocess.PIPE
    ) as process:
        _, _, resource_usage = os.wait4(process.pid, 0)
        result = json.load(process.stdout)
    seconds = time.perf_counter() - started_at
    megabytes = resource_usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    counts = " | ".join(f"{result[name]:,}" for name in ("messages", "threads", "answered"))
    return f"| {counts} | {seconds:.0f} | {resource_usage.ru_utime + resource_usage.ru_stime:.0f} | {megabytes:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--mails", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--unanswered", action="store_true")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    print("| Mails | Threads | Answered | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|---|")
    for email_count in options.mails:
        with tempfile.TemporaryDirectory() as temporary_directory:
            home = Path(temporary_directory)
            run_deskhand(home, "ingest", options.suite.resolve() / "knowledge", "--public")
            archive = (options.keep or home).resolve() / f"support-{email_count}.mbox"
            with archive.open("wb") as file:
                for email in islice(generate_emails(options.suite, with_replies=not options.unanswered), email_count):
                    file.write(b"From mail@example.org Thu Jan  1 00:00:00 2026\n" + email.as_bytes() + b"\n")
            print(measure_backtest(home, archive), flush=True)


if __name__ == "__main__":
    main()
