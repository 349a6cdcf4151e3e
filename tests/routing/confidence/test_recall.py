"""Retrieval for realistic messages: background text, typos, existing threads, other languages and near misses."""

from pathlib import Path

import pytest

from knowledge.query import ConversationTurn, SearchQuery
from knowledge.search import snapshot
from knowledge.search.catalog import CATALOG_FILE_NAME
from routing.confidence.calibration import Calibration, CalibrationTrial
from routing.confidence.thresholds import EXACT_MATCH_CONFIDENCE
from tests.routing.confidence.knowledge_base import CUSTOMER_SCOPE, DATA_DIRECTORY, TEAM_SCOPE, open_knowledge_base

HELP_CENTER_DIRECTORY = Path(__file__).parents[3] / "bot/cli/demo/help-centre"
BACKGROUND = "My sister recommended your shop last spring. We have been walking in Scotland ever since."
QUESTIONS = [
    ("How can I reset my password?", "reset-password"),
    ("How long is my gift card valid for?", "gift-cards"),
    ("Can I put my tent in the washing machine?", "tent-care.md"),
    ("How much does express delivery cost?", "shipping.md"),
]


@pytest.fixture(scope="module")
def shop_knowledge(tmp_path_factory):
    with open_knowledge_base(tmp_path_factory.mktemp("shop"), HELP_CENTER_DIRECTORY) as knowledge_base:
        knowledge_base.index.build_index()
        yield knowledge_base


@pytest.fixture(scope="module")
def german_knowledge(tmp_path_factory):
    directory = DATA_DIRECTORY / "photo-service/knowledge"
    with open_knowledge_base(tmp_path_factory.mktemp("german"), directory) as knowledge_base:
        yield knowledge_base


@pytest.mark.parametrize(("question", "expected"), QUESTIONS)
@pytest.mark.parametrize("template", [f"{BACKGROUND} {{}}", f"Hello,\n\n{BACKGROUND * 20}\n\n{{}}\n\nThanks,\nAlex"])
def test_background_text_does_not_lower_confidence(shop_knowledge, template, question, expected):
    retrieval_result = shop_knowledge.retrieve_sources(template.format(question))
    assert (retrieval_result.hits[0].id, retrieval_result.is_answerable) == (expected, True)
    assert retrieval_result.confidence > shop_knowledge.retrieve_sources(question).confidence - 0.05


def test_hits_include_source_for_each_question(shop_knowledge):
    hits = shop_knowledge.retrieve_sources(f"{BACKGROUND} {QUESTIONS[0][0]} {QUESTIONS[2][0]}").hits
    assert {hit.id for hit in hits[:2]} == {"reset-password", "tent-care.md"}


def test_topic_changing_background_prevents_unrelated_answer(shop_knowledge):
    question = "I sent my jacket back for a refund last week. How long does it take?"
    assert shop_knowledge.get_answer_id(question) in (None, "returns.md")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How do I reset my pasword?", "reset-password"),
        ("Hwo do I rseet my password?", "reset-password"),
        ("Where can I find my invioce?", "invoice"),
        ("Can I put my tnet in the washing machine?", "tent-care.md"),
        ("How much does express delivrey cost?", "shipping.md"),
        ("Hi there, what are your opening hours please? Thanks!", "opening-hours"),
    ],
)
def test_typo_or_courtesy_is_answered_below_exact_match_confidence(shop_knowledge, question, expected):
    assert shop_knowledge.get_answer_id(question) == expected
    assert shop_knowledge.retrieve_sources(question).confidence < EXACT_MATCH_CONFIDENCE


def test_valid_word_is_not_corrected(knowledge_base):
    knowledge_base.add_file(
        "help/faq.csv", "id,question,answer\nkits,Do you sell kits?,Yes.\nhours,When do you open?,At 9."
    )
    assert knowledge_base.get_answer_id("Do you sell ktis?") == "kits"
    assert not knowledge_base.get_answer_id("Do you sell kites?")


def test_team_vocabulary_does_not_affect_customer_typo_correction(knowledge_base):
    knowledge_base.ingest_directory(HELP_CENTER_DIRECTORY)
    question = "Is there a warranty for the Zephyrine tnet or the Quillonx?"
    baseline_result = knowledge_base.retrieve_sources(question)
    knowledge_base.add_file(
        "staff/plans.md", "# Plans\n\nQuillon and Zephyrin launch in May. TNET is our VPN.", public=False
    )
    assert knowledge_base.retrieve_sources(question).confidence == pytest.approx(baseline_result.confidence, abs=1e-6)
    assert knowledge_base.retrieve_sources("When does Quilon launch?", TEAM_SCOPE).hits[0].id == "plans.md"


@pytest.mark.parametrize(("question", "expected"), QUESTIONS)
def test_new_topic_in_existing_thread_is_answered(shop_knowledge, question, expected):
    history = (
        ConversationTurn("user", "How do I return an item?"),
        ConversationTurn("assistant", "Print the free return label."),
    )
    assert shop_knowledge.get_answer_id(question, subject="Re: Returning an item", history=history) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Wie setze ich mein Passwort zurück?", "reset-password"),
        ("Passwort vergessen", "reset-password"),
        ("¿Puedo lavar la tienda de campaña en la lavadora?", "tent-care.md"),
        ("Kargo ücreti ne kadar?", "shipping.md"),
        ("ما هي طرق الدفع التي تقبلونها؟", "payment-methods"),
        ("บัตรของขวัญหมดอายุไหม", "gift-cards"),
        ("Сколько стоит доставка?", "shipping.md"),
        ("我去年搬家了。天气一直很好。在哪里可以下载发票？", "invoice"),
    ],
)
def test_english_knowledge_is_found_in_any_language(shop_knowledge, question, expected):
    assert shop_knowledge.retrieve_sources(question).hits[0].id == expected


def test_loose_translation_is_retrieved_but_not_answered(shop_knowledge):
    retrieval_result = shop_knowledge.retrieve_sources("Ürünü kaç gün içinde iade edebilirim?")
    assert "returns.md" in [hit.id for hit in retrieval_result.hits[:3]]
    assert not retrieval_result.is_answerable


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Wie viele Seiten kann ein Fotobuch haben?", "fotobuch.md"),
        ("How do I delete my account?", "delete"),
        ("ฉันจะรีเซ็ตรหัสผ่านได้อย่างไร", "password"),
        ("Kargo ücreti ne kadar?", "versand.md"),
    ],
)
def test_german_knowledge_is_found_in_any_language(german_knowledge, question, expected):
    assert german_knowledge.retrieve_sources(question).hits[0].id == expected


def test_cross_language_confidence_is_lower_for_unanswerable_question(shop_knowledge):
    assert shop_knowledge.retrieve_sources("Quels moyens de paiement acceptez-vous ?").confidence > 0.5
    assert shop_knowledge.retrieve_sources("Est-ce que vous louez des vélos ?").confidence < 0.2


def test_missing_multilingual_vectors_are_encoded_on_demand(knowledge_base):
    knowledge_base.ingest_directory(HELP_CENTER_DIRECTORY)
    knowledge_base.index.build_index(cross_language=False)
    outdated_catalog = knowledge_base.home / "index/catalog-1.npz"
    (knowledge_base.home / "index" / CATALOG_FILE_NAME).rename(outdated_catalog)
    assert not knowledge_base.open_index().is_complete()
    assert not outdated_catalog.exists()
    assert knowledge_base.retrieve_sources("Сколько стоит доставка?").hits[0].id == "shipping.md"
    assert knowledge_base.open_index().is_complete()


def test_large_corpus_uses_first_passages_for_cross_language_search(knowledge_base, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_CROSS_LANGUAGE_PASSAGES", 1)
    knowledge_base.ingest_directory(HELP_CENTER_DIRECTORY)
    knowledge_base.index.build_index()
    assert (
        knowledge_base.index.run_on_snapshot(
            lambda index_snapshot: (index_snapshot.cross_language_rows & ~index_snapshot.is_faq).sum()
        )
        == 3
    )
    assert knowledge_base.index.is_complete()
    assert knowledge_base.retrieve_sources("Сколько стоит доставка?").hits[0].id == "shipping.md"


def test_hit_passages_and_phrasings_are_ranked(shop_knowledge):
    retrieval_result = shop_knowledge.retrieve_sources("I have forgotten my password")
    assert len(retrieval_result.hits) == 8
    for hit in retrieval_result.hits:
        match = retrieval_result.matches[hit.key]
        assert match.source.passages[match.passage_indexes[0]] == hit.passage
        assert sorted(match.passage_indexes) == list(range(len(match.source.passages)))
    match = retrieval_result.matches[retrieval_result.hits[0].key]
    assert match.source.questions[match.question_indexes[0]] == "I forgot my password"


@pytest.mark.parametrize(
    "question",
    ["Change the delivery address", "How do I change the delivery address on my account?", "Do discount codes expire?"],
)
def test_question_with_substituted_word_is_not_answered(shop_knowledge, question):
    assert shop_knowledge.get_answer_id(question) is None


@pytest.mark.parametrize("enabling_heading", ["Turn on dark mode", "Enable dark mode", "Getting started", None])
def test_question_is_not_answered_from_opposite_section(knowledge_base, enabling_heading):
    enabling_section = f"## {enabling_heading}\n\nOpen Settings and choose Dark.\n\n" if enabling_heading else ""
    disabling_section = (
        "## Turn off dark mode\n\nTo turn off dark mode, click on Settings and turn the Dark mode switch off."
    )
    knowledge_base.add_file("help/dark.md", f"# Dark mode\n\n{enabling_section}{disabling_section}")
    knowledge_base.ingest_directory(HELP_CENTER_DIRECTORY)
    retrieval_result = knowledge_base.retrieve_sources("How do I turn dark mode on?")
    assert retrieval_result.hits[0].id == "dark.md"
    assert not retrieval_result.is_answerable or retrieval_result.hits[0].passage.headings[-1] == enabling_heading
    if enabling_heading in ("Turn on dark mode", "Enable dark mode"):
        assert retrieval_result.hits[0].passage.headings[-1] == enabling_heading
    assert (
        knowledge_base.retrieve_sources("How do I turn dark mode off?").hits[0].passage.headings[-1]
        == "Turn off dark mode"
    )


def test_outdated_calibration_uses_default_weights_and_threshold(knowledge_base):
    knowledge_base.ingest_directory(HELP_CENTER_DIRECTORY)
    query = SearchQuery("Do you sell walking boots?")
    default_result = knowledge_base.retriever.retrieve_sources(query, CUSTOMER_SCOPE)
    keys = frozenset(metadata.key for metadata in knowledge_base.corpus.list_source_metadata())
    confidence_weights = {"english faq": {"intercept": 9.0, "vote": 1.0}}
    knowledge_base.calibration = Calibration(
        "public", keys, (), confidence_weights, (CalibrationTrial(0.6, is_correct=True),) * 200
    )
    assert knowledge_base.retriever.retrieve_sources(query, CUSTOMER_SCOPE) == default_result
