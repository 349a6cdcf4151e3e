"""Measures Deskhand's latency for a document answer, on aws-docs and on a corpus with ten times the passages.

    python -m benchmarks.documents DATA_DIRECTORY [--homes DIRECTORY] [--vectors HOME] [--times 10]

Each question is sent once to a `serve` process, and timed from the Slack event to the reply. The fake model has zero
latency, so all of the time is Deskhand's. Questions that are handed off are searched too, and count in the second row.

The scaled corpus is the real pages plus nine copies with different titles. Copied passages get random unit vectors
instead of being encoded. The inverted index and the vector table are therefore full size, but the vocabulary does not
grow. This measures latency only, not answer quality.
"""

import argparse
import asyncio
import re
import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sqlmodel import func, select

from benchmarks import harness, homes
from benchmarks.harness import compute_percentile, format_latencies, print_row
from bot.config.settings import Settings
from bot.corpus.repository import StoredCorpus
from bot.corpus.sync import sync_location
from bot.db.database import Database
from bot.db.models.corpus import SourceRow
from bot.db.models.runs import Run
from knowledge.encoders.embedder import Embedder
from knowledge.search.index import SearchIndex
from tests.bot.installation import DESKHAND_EXECUTABLE, TENT_QUESTION

TARGET_LATENCY_MS, VECTOR_DIMENSIONS = 400, 384


def build_scaled_home(home: Path, pages_directory: Path, scale_factor: int) -> Path:
    scaled_home = home.with_name(f"{home.name}-x{scale_factor}")
    copies_directory = scaled_home.with_name(f"{scaled_home.name}-pages")
    if not scaled_home.exists():
        shutil.copytree(home, scaled_home)
        for page in pages_directory.rglob("*.md"):
            text = page.read_text(encoding="utf-8")
            for copy_number in range(1, scale_factor):
                # The encoder input includes the title, so no two copies share a vector.
                copy_path = (
                    copies_directory
                    / str(copy_number)
                    / page.relative_to(pages_directory).with_stem(f"{page.stem}-{'i' * copy_number}")
                )
                copy_path.parent.mkdir(parents=True, exist_ok=True)
                copy_path.write_text(
                    re.sub(r"^# ", f"# Edition {copy_number}: ", text, flags=re.MULTILINE), encoding="utf-8"
                )

    rng = np.random.default_rng(0)

    def generate_random_vectors(_: Embedder, texts: Sequence[str]) -> np.ndarray:
        vectors = rng.standard_normal((len(texts), VECTOR_DIMENSIONS), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    settings = Settings(home=scaled_home)
    with (
        closing(Database(settings.database_location)) as database,
        patch.object(Embedder, "embed_texts", generate_random_vectors),
    ):
        sync_location(database, str(copies_directory), public=True)
        SearchIndex(StoredCorpus(database), settings.index_directory).build_index()
    return scaled_home


async def measure_latencies(home: Path, questions: Sequence[str]) -> tuple[str, dict[str, list[float]]]:
    async with harness.create_installation(homes.copy_home(home)) as installation:
        # This search brings the copied index up to date before timing starts.
        await harness.capture_output(
            DESKHAND_EXECUTABLE, "knowledge", "search", TENT_QUESTION, DESKHAND_HOME=str(installation.home)
        )
        harness.set_model_latency(installation.models, 0)
        process = await installation.spawn_server(models=True)
        await installation.slack.wait_for_connection()
        latencies = []
        for question in (TENT_QUESTION, *questions):
            latencies.append(await installation.slack.time_answer(question))
            await installation.wait_until_idle()
        runs = sorted(installation.list_rows(Run), key=lambda run: run.id)
        answer_latencies = [
            latency for latency, run in zip(latencies[1:], runs[1:], strict=True) if run.action == "answer"
        ]
        with installation.database.open_read_session() as session:
            passage_count = session.exec(select(func.sum(SourceRow.text_count))).one()
        vector_count = sum(len(np.load(file, mmap_mode="r")) for file in installation.home.glob("index/vectors-*.npy"))
        peak_megabytes = harness.read_peak_megabytes(process.pid)
        size_label = f"{passage_count:,} passages, {vector_count:,} vectors, `serve` at {peak_megabytes:,.0f} MB"
    return size_label, {"Document answers": answer_latencies, "All questions": latencies[1:]}


async def main(options: argparse.Namespace) -> None:
    questions = harness.load_suite_questions(options.data / "suites/aws-docs")[: options.questions]
    with harness.use_scratch_directory() as directory:
        home = await homes.prepare_home("aws-docs", options)
        scaled_home = build_scaled_home(home, homes.prepare_pages(options, directory), options.times)
        size_label, baseline_latencies = await measure_latencies(home, questions)
        scaled_size_label, scaled_latencies = await measure_latencies(scaled_home, questions)
    harness.print_header(
        "Measure", size_label, f"p95 to {TARGET_LATENCY_MS} ms", scaled_size_label, "p95, larger to smaller"
    )
    for name, latencies in baseline_latencies.items():
        if latencies and scaled_latencies[name]:
            p95, scaled_p95 = compute_percentile(latencies, 95), compute_percentile(scaled_latencies[name], 95)
            summary, scaled_summary = (
                f"{format_latencies(samples)}, of {len(samples)}" for samples in (latencies, scaled_latencies[name])
            )
            print_row(name, summary, f"{1000 * p95 / TARGET_LATENCY_MS:.2f}", scaled_summary, f"{scaled_p95 / p95:.2f}")
        else:
            print_row(name, f"{len(latencies)}: too few to compare", "", len(scaled_latencies[name]), "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=harness.to_absolute_path, help="the directory that contains suites/")
    parser.add_argument("--questions", type=int, help="use only the first N questions")
    parser.add_argument("--times", type=int, default=10)
    homes.add_options(parser)
    asyncio.run(main(parser.parse_args()))
