"""Classifies a message's intent as one of the routes, without a chat model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from knowledge.encoders.embedder import get_embedder
from knowledge.encoders.language import EncoderLanguage
from knowledge.encoders.model import FloatArray
from routing.intent.sentence_classifier import (
    SentenceLabel,
    SentencePrediction,
    get_classifier,
    predict_message,
    select_case_predictions,
    select_language,
)
from routing.intent.sentences import is_question, parse_body, split_clauses
from routing.intent.tokenization import estimate_word_count, extract_topic_terms, normalize_text, split_tokens
from routing.languages.registry import compile_patterns, join_patterns
from routing.request import RouteName

_TASK_LABELS: tuple[SentenceLabel, ...] = ("command", "work", "own_case")
_MAX_TASK_SENTENCES = 24
_MAX_HUMAN_REQUEST_SENTENCES = 128
_MIN_HUMAN_REQUEST_SCORE = 0.4
_MIN_MARGIN_OVER_QUESTION = 0.15
_MAX_SHORT_SUBJECT_WORDS = 6
_MIN_SHORT_SUBJECT_SCORE = 0.6
_MAX_COURTESY_SENTENCES = 4
_MIN_COURTESY_SCORE = 0.5
_MIN_TASK_SCORE = 0.38
_MIN_CONFIDENT_MARGIN = 0.08
_RECORD_ID_BONUS = 0.3
_TOOL_NAME_BONUS = 0.15
_MIN_TOOL_SIMILARITY: dict[EncoderLanguage, float] = {"english": 0.5, "multilingual": 0.58}
_MIN_EXAMPLE_SIMILARITY = 0.66
_MIN_EXAMPLE_WORD_OVERLAP = 0.3

_RECORD_ID_PATTERN = re.compile(rf"#[a-z]*\d{{2}}|{join_patterns(lambda language: language.questions.record_id)}")
_HOW_TO_PATTERN = compile_patterns(lambda language: language.questions.how_to)


@dataclass(frozen=True, slots=True)
class ToolHint:
    name: str
    description: str
    examples: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MessageIntent:
    route: RouteName
    reason: str
    is_confident: bool = True
    tool: str | None = None
    is_thanks: bool = False
    """On the `chat` route, whether the message is thanks or a goodbye rather than a greeting."""


class IntentClassifier:
    def __init__(self, tools: Sequence[ToolHint]) -> None:
        self._examples = [(tool.name, text) for tool in tools for text in tool.examples]
        self._hints = self._examples + [(tool.name, tool.description or tool.name.replace("_", " ")) for tool in tools]
        self._name_topics = {tool.name: extract_topic_terms(tool.name) for tool in tools}
        self._vectors: dict[EncoderLanguage, FloatArray] = {}

    def classify_message(self, text: str) -> MessageIntent:
        """Return the intent of `text`. Blocking and thread-safe."""
        body = parse_body(text)
        if not body.sentences:
            return _build_chat_intent(is_thanks=body.has_closing)
        if is_human_request(text):
            return MessageIntent("human", "asks for a person")
        sentences, language = [sentence.text for sentence in body.sentences], select_language(body.text)
        classifier = get_classifier(language)
        predictions = [
            *classifier.predict_sentences(list(filter(is_question, sentences)), _TASK_LABELS, _MAX_TASK_SENTENCES),
            *classifier.predict_sentences(sentences, _TASK_LABELS, _MAX_TASK_SENTENCES),
        ]
        if language == "multilingual" and _is_courtesy(predictions):
            has_thanks = any(
                prediction.get_score("thanks") > prediction.get_score("greeting") for prediction in predictions
            )
            return _build_chat_intent(is_thanks=body.has_closing or has_thanks)
        margin = max(self._compute_task_margins(predictions))
        is_confident = abs(margin) > _MIN_CONFIDENT_MARGIN
        if margin > 0:
            tool = self._find_matching_tool(predictions, language)
            return MessageIntent(
                "task", f"a request that {tool} covers" if tool else "a request to act", is_confident, tool
            )
        if tool := self._find_tool_by_example(predictions, language):
            return MessageIntent("task", f"a question like an example of {tool}", is_confident=False, tool=tool)
        return MessageIntent("faq", "a general question", is_confident)

    def _compute_task_margins(self, predictions: Sequence[SentencePrediction]) -> Iterator[float]:
        """Yield each sentence's margin as a task over a question or a remark."""
        case_predictions = select_case_predictions(predictions) if self._hints else []
        for prediction in predictions:
            score = (
                prediction.get_score(*_TASK_LABELS)
                if prediction in case_predictions
                else prediction.get_score("command", "work")
            )
            bonus = (
                _RECORD_ID_BONUS
                if prediction in case_predictions and _RECORD_ID_PATTERN.search(normalize_text(prediction.text))
                else 0
            )
            yield score + bonus - max(prediction.get_score("question"), prediction.get_score("remark"), _MIN_TASK_SCORE)

    def _find_matching_tool(self, predictions: Sequence[SentencePrediction], language: EncoderLanguage) -> str | None:
        if not self._hints:
            return None
        requests = [
            prediction for prediction in predictions if prediction.get_score(*_TASK_LABELS) > _MIN_TASK_SCORE
        ] or predictions
        similarities = np.max([self._compare_with_hints(prediction, language) for prediction in requests], axis=0)
        topic = extract_topic_terms(" ".join(prediction.text for prediction in requests))
        similarities += [_TOOL_NAME_BONUS * bool(topic & self._name_topics[tool]) for tool, _ in self._hints]
        has_match = similarities.max() >= _MIN_TOOL_SIMILARITY[language]
        return self._hints[int(similarities.argmax())][0] if has_match else None

    def _find_tool_by_example(self, predictions: Sequence[SentencePrediction], language: EncoderLanguage) -> str | None:
        """Return the tool that has an example similar to a general question: "Is the blue kettle in stock?"."""
        for prediction in predictions:
            if not is_question(prediction.text) or _HOW_TO_PATTERN.search(normalize_text(prediction.text)):
                continue
            words = set(split_tokens(prediction.text))
            for index, (tool, example) in enumerate(self._examples):
                example_words = set(split_tokens(example))
                overlap = len(words & example_words) / max(len(words | example_words), 1)
                if (
                    overlap >= _MIN_EXAMPLE_WORD_OVERLAP
                    and self._compare_with_hints(prediction, language)[index] + overlap / 2 >= _MIN_EXAMPLE_SIMILARITY
                    and get_classifier(language).predict_texts([example])[0].get_score("question") > 0.5
                ):
                    return tool
        return None

    def _compare_with_hints(self, prediction: SentencePrediction, language: EncoderLanguage) -> FloatArray:
        if language not in self._vectors:  # A race is harmless: both threads compute the same values.
            self._vectors[language] = get_embedder(language).embed_texts([text for _, text in self._hints])
        cosines: FloatArray = self._vectors[language] @ prediction.vector
        return cosines


def is_human_request(text: str) -> bool:
    """Return whether `text` asks for a human agent. Blocking."""
    return _has_human_request(text, _MIN_HUMAN_REQUEST_SCORE)


def is_human_request_subject(subject: str) -> bool:
    """Return whether `subject` asks for a human agent. Blocking.

    A single word, such as "Manager", is a topic. A short subject needs a higher score than a sentence.
    """
    if estimate_word_count(subject) < 2:
        return False
    is_short = estimate_word_count(subject) <= _MAX_SHORT_SUBJECT_WORDS
    return _has_human_request(subject, _MIN_SHORT_SUBJECT_SCORE if is_short else _MIN_HUMAN_REQUEST_SCORE)


def _has_human_request(text: str, min_score: float) -> bool:
    return any(
        prediction.get_score("person") > max(min_score, prediction.get_score("question") + _MIN_MARGIN_OVER_QUESTION)
        for prediction in predict_message(text, ["person"], _MAX_HUMAN_REQUEST_SENTENCES)
    )


def _is_courtesy(predictions: Sequence[SentencePrediction]) -> bool:
    """Detect greetings and thanks that no language module lists. Every clause must be one, as thanks get no reply."""
    if len(predictions) > _MAX_COURTESY_SENTENCES or any(is_question(prediction.text) for prediction in predictions):
        return False
    clauses = [clause for prediction in predictions for clause in split_clauses(prediction.text)]
    return all(
        prediction.get_score("greeting", "thanks") > _MIN_COURTESY_SCORE
        for prediction in (*predictions, *get_classifier("multilingual").predict_texts(clauses))
    )


def _build_chat_intent(*, is_thanks: bool) -> MessageIntent:
    return MessageIntent("chat", "only a greeting, thanks or a goodbye", is_thanks=is_thanks)
