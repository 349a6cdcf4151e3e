"""The sentence classification model, fitted from labelled examples and cached per OS user and encoder.

It is kernel ridge regression over a sentence's embedding and its word bigrams. The bigrams capture grammar that
embeddings miss: "cancel my order" versus "how do I cancel my order".
"""

import contextlib
import hashlib
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from knowledge.encoders.embedder import Embedder
from knowledge.encoders.model import FloatArray
from knowledge.encoders.weights import get_cache_directory
from routing.intent.tokenization import normalize_text, split_tokens

type TrainingExamples = Sequence[tuple[str, int]]

_KERNEL_GAMMA = 1.5
_LEXICAL_WEIGHT = 0.4
_RIDGE = 0.2
_PREFIX_CHARACTERS = 5
"""Prefixes group inflections in any language. English stems score worse on benchmarks/intents.py."""
_FEATURE_PROBE = "Can't you redirect order #W12 to 3 Elm Road? 可以吗 नमस्ते؟"
"""Its features are part of the cache key, so that a change in feature extraction causes a refit."""


@dataclass(frozen=True, slots=True)
class KernelRidgeModel:
    feature_rows: dict[str, int]
    vectors: FloatArray
    example_weights: FloatArray
    feature_weights: FloatArray
    feature_lifts: FloatArray
    """For each feature and label, how much the feature raises the label's frequency."""

    def predict_scores(self, text: str, vector: FloatArray) -> FloatArray:
        features = _extract_features(text)
        # einsum is single-threaded. BLAS would use its thread pool, which costs more than this small product.
        similarities = _apply_kernel(np.einsum("ij,j->i", self.vectors, vector))
        scores: FloatArray = np.einsum("i,ij->j", similarities, self.example_weights)
        scores += self.feature_weights[self._find_rows(features)].sum(axis=0) / len(features) ** 0.5
        return scores

    def score_keywords(self, text: str, labels: Sequence[int]) -> float:
        """Return the norm of the three highest lifts in `text` for any of `labels`. It needs no embedding."""
        lifts = self.feature_lifts[self._find_rows(_extract_features(text))][:, labels].max(axis=1)
        return float(np.linalg.norm(np.sort(lifts)[-3:].clip(min=0)))

    def _find_rows(self, features: set[str]) -> list[int]:
        return sorted(self.feature_rows[feature] for feature in features if feature in self.feature_rows)


def load_or_fit_model(examples: TrainingExamples, encoder: Embedder) -> KernelRidgeModel:
    settings = (
        sorted(_extract_features(_FEATURE_PROBE)),
        _KERNEL_GAMMA,
        _LEXICAL_WEIGHT,
        _RIDGE,
        KernelRidgeModel.__slots__,
    )
    directory = get_cache_directory("intents")
    path = directory / f"{hashlib.sha256(repr((encoder.model_id, examples, settings)).encode()).hexdigest()[:16]}.npz"
    try:
        with path.open("rb") as file, np.load(file) as archive:
            features, *arrays = archive.values()
            return KernelRidgeModel({feature: row for row, feature in enumerate(features.tolist())}, *arrays)
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        model = _fit_model(examples, encoder)
    with contextlib.suppress(OSError):  # With a read-only cache, each process fits its own model.
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            temporary_path = Path(temporary_directory) / path.name
            arrays = [model.vectors, model.example_weights, model.feature_weights, model.feature_lifts]
            np.savez(temporary_path, list(model.feature_rows), *arrays)
            temporary_path.replace(path)
    return model


def _fit_model(examples: TrainingExamples, encoder: Embedder) -> KernelRidgeModel:
    texts, labels = zip(*examples, strict=True)
    vectors = encoder.embed_texts(texts)
    targets = np.eye(max(labels) + 1, dtype=np.float32)[list(labels)]
    features = [_extract_features(text) for text in texts]
    scales = np.array([len(example_features) ** -0.5 for example_features in features], dtype=np.float32)
    postings = _index_features(features)
    kernel = _apply_kernel(vectors @ vectors.T)
    for indexes in postings.values():
        kernel[np.ix_(indexes, indexes)] += _LEXICAL_WEIGHT * np.outer(scales[indexes], scales[indexes])
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    weights = np.linalg.solve(kernel, targets).astype(np.float32)
    feature_weights = _LEXICAL_WEIGHT * np.stack([scales[indexes] @ weights[indexes] for indexes in postings.values()])
    frequencies = np.stack([targets[indexes].sum(axis=0) / (len(indexes) + 1) for indexes in postings.values()])
    feature_rows = {feature: row for row, feature in enumerate(postings)}
    return KernelRidgeModel(feature_rows, vectors, weights, feature_weights, frequencies - targets.mean(axis=0))


def _index_features(features: Sequence[set[str]]) -> dict[str, list[int]]:
    """Map each feature to the indexes of its examples, omitting n-grams that occur once."""
    postings = defaultdict(list)
    for index, example_features in enumerate(features):
        for feature in example_features:
            postings[feature].append(index)
    return {feature: indexes for feature, indexes in sorted(postings.items()) if len(indexes) > 1 or " " not in feature}


def _apply_kernel(cosines: FloatArray) -> FloatArray:
    similarities: FloatArray = np.exp(_KERNEL_GAMMA * (cosines - 1))
    return similarities


def _extract_features(text: str) -> set[str]:
    words = ["^", *("#" if any(map(str.isdigit, word)) else word for word in split_tokens(text))]
    if normalize_text(text[-1:]) == "?":
        words.append("?")
    prefixes = [word[:_PREFIX_CHARACTERS] for word in words]
    return {*words, *prefixes, *map(" ".join, pairwise(prefixes)), " ".join(prefixes[:3])}
