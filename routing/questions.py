"""Splits a message into one search query per question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from knowledge.query import ConversationTurn, SearchQuery
from routing.intent.canonicalization import canonicalize_question
from routing.intent.sentences import MessageBody, Sentence, is_question, parse_body
from routing.intent.tokenization import estimate_word_count, extract_topic_terms, normalize_text
from routing.languages.registry import compile_patterns, detect_patterns, join_patterns, join_words

_MIN_REQUEST_WORDS = 4
_SUBJECT_PREFIXES_PATTERN = re.compile(
    rf"(?i)^(?:\s*+(?:{join_patterns(lambda language: language.mail.subject_prefix)}(?:\[\d+\])? ?[:：]|"
    r"\[(?:ext|external)\]))+"
)
_GENERIC_SUBJECT_TOPIC = extract_topic_terms(join_words(lambda language: language.mail.generic_subject_words))
_SUBJECT_REFERENCE_TOPIC = extract_topic_terms(join_words(lambda language: language.mail.subject_reference_words))
_WAITING_TOPIC = canonicalize_question(join_words(lambda language: language.questions.waiting_words)).topic
_NEW_TOPIC_PATTERN = compile_patterns(lambda language: language.questions.new_topic)
_REQUEST_PATTERN = compile_patterns(lambda language: language.questions.request)
_FILLER_SENTENCE_PATTERN = compile_patterns(lambda language: language.questions.filler_sentence)
_RESTATEMENT_PATTERN = compile_patterns(lambda language: language.questions.restatement)
_LIST_INTRODUCTION_PATTERN = compile_patterns(lambda language: language.questions.list_introduction)
_ANAPHORA_PATTERN = compile_patterns(lambda language: language.questions.anaphora)
_COMPLAINT_PATTERN = compile_patterns(lambda language: language.questions.complaint)
_QUESTION_BOUNDARY_PATTERN = compile_patterns(lambda language: language.questions.question_boundary, re.IGNORECASE)


@dataclass(slots=True)
class _SentenceGroup:
    """A question with its context."""

    sentences: list[Sentence] = field(default_factory=list)
    topic: set[str] = field(default_factory=set)
    question_end_index: int = 0
    """The index after the last sentence that is a question or request."""
    has_complaint: bool = False

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    def add_sentence(self, sentence: Sentence, *, is_request: bool) -> None:
        self.sentences.append(sentence)
        self.topic |= canonicalize_question(sentence.text).topic
        self.has_complaint = self.has_complaint or bool(_COMPLAINT_PATTERN.search(normalize_text(sentence.text)))
        if is_request and self.topic:
            self.question_end_index = len(self.sentences)


def extract_queries(text: str, subject: str = "", history: Sequence[ConversationTurn] = ()) -> list[SearchQuery]:
    """Return one query per question in `text` and `subject`, and always at least one."""
    body, turns = parse_body(text), tuple(history)
    is_reply = bool(turns or _SUBJECT_PREFIXES_PATTERN.match(subject))
    subject = _clean_subject(subject)
    if subject and _refers_to_subject(body, is_reply, turns):
        return extract_queries(subject, history=turns)
    body = replace(
        body,
        sentences=tuple(
            sentence for sentence in body.sentences if not _FILLER_SENTENCE_PATTERN.fullmatch(sentence.text)
        ),
    )
    sentences = [part for sentence in body.sentences for part in _split_compound_question(sentence)]
    if not is_reply and _is_separate_question(subject, body):
        sentences, subject = [Sentence(subject, paragraph_index=-1), *sentences], ""
    groups = _group_sentences(sentences)
    if len(groups) == 1:
        query_text = groups[0].text if sentences and sentences[0].paragraph_index < 0 else body.text
        return [SearchQuery(query_text or text.strip(), subject, turns)]

    subject_topic = canonicalize_question(subject).topic
    applies_to_all = not any(subject_topic & group.topic for group in groups)
    queries = []
    for previous_group, group in zip([None, *groups], groups, strict=False):
        # "Does it have a warranty?" is searched as a follow-up to the question before it.
        context_turns = (
            (ConversationTurn("user", previous_group.text),)
            if previous_group and _ANAPHORA_PATTERN.search(normalize_text(group.text))
            else ()
        )
        queries.append(
            SearchQuery(
                group.text, subject if applies_to_all or subject_topic & group.topic else "", turns + context_turns
            )
        )
    return queries


def _clean_subject(subject: str) -> str:
    subject = _SUBJECT_PREFIXES_PATTERN.sub("", subject).strip()
    return "" if extract_topic_terms(parse_body(subject).text) <= _GENERIC_SUBJECT_TOPIC else subject


def _refers_to_subject(body: MessageBody, is_reply: bool, history: Sequence[ConversationTurn]) -> bool:
    topic = extract_topic_terms(body.text)
    if topic:
        return topic <= _SUBJECT_REFERENCE_TOPIC
    return not history and not (is_reply and body.has_closing and not body.sentences)


def _is_separate_question(subject: str, body: MessageBody) -> bool:
    if not subject or not body.sentences or not is_question(subject):
        return False
    return (
        bool(_NEW_TOPIC_PATTERN.match(normalize_text(body.text)))
        or not canonicalize_question(subject).topic & canonicalize_question(body.text).topic
    )


def _split_compound_question(sentence: Sentence) -> list[Sentence]:
    first_part, *other_parts = _QUESTION_BOUNDARY_PATTERN.split(sentence.text)
    if not other_parts or not is_question(first_part):
        return [sentence]
    return [replace(sentence, text=first_part), *(Sentence(part, sentence.paragraph_index) for part in other_parts)]


def _group_sentences(sentences: Sequence[Sentence]) -> list[_SentenceGroup]:
    groups = [_SentenceGroup()]
    is_in_list = False
    requests = _find_unmarked_requests(sentences)
    for sentence in sentences:
        normalized_text, group = normalize_text(sentence.text), groups[-1]
        has_topic_marker = bool(_NEW_TOPIC_PATTERN.search(normalized_text)) or (is_in_list and sentence.starts_item)
        is_request = has_topic_marker or is_question(sentence.text) or sentence in requests
        if (
            not group.question_end_index
            and _LIST_INTRODUCTION_PATTERN.search(normalized_text)
            and not sentence.starts_item
            and (":" in normalized_text or not is_request)
        ):
            is_in_list = True
        if is_request and _starts_new_group(sentence, group, has_topic_marker, is_in_list):
            groups.append(group := _SentenceGroup())
            for context_sentence in _pop_leading_context(groups[-2], sentence, has_topic_marker):
                group.add_sentence(context_sentence, is_request=False)
        group.add_sentence(sentence, is_request=is_request)
    return groups


def _find_unmarked_requests(sentences: Sequence[Sentence]) -> set[Sentence]:
    """Return the first sentence of each paragraph after the last question, if the language has no `new_topic` pattern.

    Such a paragraph may be a second request, and a spurious query costs less than a request that is ignored.
    """
    last_paragraph = max((sentence.paragraph_index for sentence in sentences if is_question(sentence.text)), default=-1)
    candidates = {
        sentence.paragraph_index: sentence
        for sentence in reversed(sentences)
        if sentence.paragraph_index > last_paragraph and estimate_word_count(sentence.text) >= _MIN_REQUEST_WORDS
    }
    if not candidates or sentences[0].paragraph_index == sentences[-1].paragraph_index:
        return set()
    patterns = detect_patterns(" ".join(sentence.text for sentence in sentences))
    return set() if patterns.questions.new_topic else set(candidates.values())


def _starts_new_group(sentence: Sentence, group: _SentenceGroup, has_topic_marker: bool, is_in_list: bool) -> bool:
    normalized_text, new_terms = normalize_text(sentence.text), canonicalize_question(sentence.text).topic - group.topic
    if not new_terms or _RESTATEMENT_PATTERN.match(normalized_text):
        return False
    if not group.question_end_index:  # "I can't log in. Also, when do you open?"
        return (
            has_topic_marker
            and (group.has_complaint or bool(_REQUEST_PATTERN.match(normalize_text(group.text))))
            and is_question(sentence.text)
            and not (is_in_list and sentence.starts_item)
        )
    return has_topic_marker or not (group.has_complaint and new_terms <= _WAITING_TOPIC)


def _pop_leading_context(group: _SentenceGroup, question: Sentence, has_topic_marker: bool) -> list[Sentence]:
    """Remove and return the statements after the group's question that introduce `question`."""
    if has_topic_marker:
        return []
    last_question, trailing_sentences = (
        group.sentences[group.question_end_index - 1],
        group.sentences[group.question_end_index :],
    )
    if last_question.paragraph_index != question.paragraph_index:
        trailing_sentences = [
            sentence for sentence in trailing_sentences if sentence.paragraph_index != last_question.paragraph_index
        ]
    elif not extract_topic_terms(" ".join(sentence.text for sentence in trailing_sentences)) & extract_topic_terms(
        question.text
    ):
        return []
    del group.sentences[len(group.sentences) - len(trailing_sentences) :]
    return trailing_sentences
