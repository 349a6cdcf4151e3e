"""Times semantic-router: `driver.py FAQ_CSV_DIRECTORY QUESTIONS.json` prints the seconds, as JSON."""

import csv
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import LocalEncoder

directory, questions = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
encoder = LocalEncoder(name="sentence-transformers/all-MiniLM-L6-v2")
encoder(["This warms the encoder up."] * 32)

started_at, phrasings = time.perf_counter(), defaultdict(list)
with (directory / "faq.csv").open(encoding="utf-8", newline="") as file:
    for entry in csv.DictReader(file):
        phrasings[entry["id"]].append(entry["question"])
routes = [Route(name=name, utterances=utterances) for name, utterances in phrasings.items()]
router = IndexedRouter(encoder=encoder, routes=routes, aggregation="max")
build_seconds = time.perf_counter() - started_at

latencies = []
for question in questions:
    started_at = time.perf_counter()
    router(question)
    latencies.append(time.perf_counter() - started_at)
print(
    json.dumps(
        {
            "build_seconds": build_seconds,
            "text_count": sum(len(route.utterances) for route in router.routes),
            "latencies": latencies,
        }
    )
)
