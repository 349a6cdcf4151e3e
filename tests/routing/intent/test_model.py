import pytest

from knowledge.encoders.embedder import get_embedder
from routing.intent.model import load_or_fit_model
from routing.intent.sentence_classifier import load_examples

TRAINING_EXAMPLES = [
    ("cancel my order", 0),
    ("cancel my booking", 0),
    ("when do you open?", 1),
    ("when do you close?", 1),
]


@pytest.fixture
def predict_label(monkeypatch, tmp_path):
    encoder = get_embedder("english")
    vector = encoder.embed_texts(["cancel my trip"])[0]  # Loads the encoder before XDG_CACHE_HOME changes.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda examples: load_or_fit_model(examples, encoder).predict_scores("cancel my trip", vector).argmax()


def test_fitted_model_is_cached_until_examples_change(predict_label, tmp_path):
    assert predict_label(TRAINING_EXAMPLES) == 0
    (cache_path,) = tmp_path.rglob("*.npz")
    inode = cache_path.stat().st_ino
    assert predict_label(TRAINING_EXAMPLES) == 0
    assert cache_path.stat().st_ino == inode
    assert predict_label([(text, 1 - label_index) for text, label_index in TRAINING_EXAMPLES]) == 1


@pytest.mark.parametrize("retained_byte_count", [0, 3, 500])
def test_corrupt_cache_file_triggers_refit(predict_label, tmp_path, retained_byte_count):
    predict_label(TRAINING_EXAMPLES)
    (cache_path,) = tmp_path.rglob("*.npz")
    cache_path.write_bytes(cache_path.read_bytes()[:retained_byte_count])
    assert predict_label(TRAINING_EXAMPLES) == 0


def test_unwritable_cache_does_not_raise(predict_label, tmp_path):
    (tmp_path / "cache").touch()
    assert predict_label(TRAINING_EXAMPLES) == 0


def test_examples_are_unique_across_labels():
    texts = [text for text, _ in load_examples("multilingual")]
    assert len(texts) == len(set(texts))
