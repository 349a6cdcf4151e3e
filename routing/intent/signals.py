"""Predicates on a message that affect routing. All ignore greetings and signatures."""

from collections.abc import Sequence

from routing.intent.canonicalization import canonicalize_question
from routing.intent.courtesy import is_affirmation
from routing.intent.sentence_classifier import get_classifier, predict_message, select_case_predictions, select_language
from routing.intent.sentences import parse_body
from routing.intent.tokenization import extract_topic_terms, split_tokens
from routing.languages.registry import compile_patterns, index_words, join_words

_MAX_SENTENCES = 16
_MAX_EARLIER_MESSAGES = 8
_MAX_COMPARED_CHARACTERS = 400
_MIN_SCORE = 0.42
_MIN_PARAPHRASE_SIMILARITY = 0.88

_SCREENSHOT_TOPIC = extract_topic_terms(join_words(lambda language: language.mail.screenshot_words))
_OPTION_INDEXES = index_words(lambda language: language.questions.ordinal_words)
_OPTION_FILLER = frozenset(split_tokens(join_words(lambda language: language.questions.option_filler_words)))
_OPTION_PRONOUN_PATTERN = compile_patterns(lambda language: language.questions.option_pronoun)
_LAST_OPTION_PATTERN = compile_patterns(lambda language: language.questions.last_option)


def is_thanks(text: str) -> bool:
    """Return whether `text` is only thanks, an acknowledgement or a goodbye, in a language that has a module."""
    body = parse_body(text)
    return body.has_closing and not body.sentences


def is_confirmation(text: str) -> bool:
    """Return whether `text` confirms with no condition or question.

    Only the language modules' phrases count: the embeddings of "yes" and "no" are too similar to authorize a request.
    """
    body = parse_body(text)
    if body.sentences:
        return is_affirmation(body.text)
    # "OK" is a courtesy, so it is not in the body.
    return not body.has_plans and any(map(is_affirmation, text.splitlines()))


def parse_option_index(text: str, option_count: int) -> int | None:
    """Return the zero-based index that `text` selects from a numbered list of `option_count` options."""
    words = [
        word
        for word in split_tokens((parse_body(text).text or text)[:_MAX_COMPARED_CHARACTERS])
        if word not in _OPTION_FILLER
    ]
    if len(words) == 2 and _OPTION_PRONOUN_PATTERN.fullmatch(words[1]):
        words.pop()
    if _LAST_OPTION_PATTERN.fullmatch("".join(words)):
        return option_count - 1 if option_count else None
    if len(words) != 1:
        return None
    index = int(words[0]) - 1 if words[0].isdecimal() else _OPTION_INDEXES.get(words[0], -1)
    return index if 0 <= index < option_count else None


def is_negative_feedback(text: str) -> bool:
    """Return whether `text` says that the bot's previous answer did not help. Blocking."""
    predictions = predict_message(text, ["not_helped"], _MAX_SENTENCES)
    return any(prediction.get_score("not_helped") > _MIN_SCORE for prediction in predictions)


def is_case_specific(text: str) -> bool:
    """Return whether `text` is about the requester's own case, which no general passage covers. Blocking."""
    body = parse_body(text)
    predictions = get_classifier(select_language(body.text)).predict_sentences(
        [sentence.text for sentence in body.sentences], ["own_case"], _MAX_SENTENCES
    )
    return any(
        prediction.get_score("own_case") > max(_MIN_SCORE, prediction.get_score("question"))
        for prediction in select_case_predictions(predictions)
    )


def depends_on_attachment(text: str) -> bool:
    """Return whether `text` refers to an attached file or has no topic of its own. Blocking."""
    if extract_topic_terms(parse_body(text).text[:_MAX_COMPARED_CHARACTERS]) <= _SCREENSHOT_TOPIC:
        return True
    predictions = predict_message(text, ["attachment"], _MAX_SENTENCES)
    return any(prediction.get_score("attachment") > _MIN_SCORE for prediction in predictions)


def is_repeated_question(text: str, earlier_texts: Sequence[str]) -> bool:
    """Return whether `text` repeats or paraphrases one of `earlier_texts`. Blocking."""
    question = parse_body(text).text
    return any(
        _is_same_question(question, parse_body(earlier_text).text)
        for earlier_text in earlier_texts[-_MAX_EARLIER_MESSAGES:]
    )


def _is_same_question(first_text: str, second_text: str) -> bool:
    """Compare canonical forms first, since by embedding "enable" is as similar to "disable" as to "turn on"."""
    first_form, second_form = canonicalize_question(first_text), canonicalize_question(second_text)
    if (
        not first_form.topic
        or not second_form.topic
        or (first_form.answer_type and second_form.answer_type and first_form.answer_type != second_form.answer_type)
    ):
        return False
    if first_form.topic == second_form.topic:
        return True
    if (
        not (first_form.topic < second_form.topic or second_form.topic < first_form.topic)
        or first_form.qualifiers != second_form.qualifiers
    ):
        return False
    classifier = get_classifier(select_language(f"{first_text} {second_text}"))
    first_prediction, second_prediction = classifier.predict_texts(
        [first_text[:_MAX_COMPARED_CHARACTERS], second_text[:_MAX_COMPARED_CHARACTERS]]
    )
    return float(first_prediction.vector @ second_prediction.vector) >= _MIN_PARAPHRASE_SIMILARITY
