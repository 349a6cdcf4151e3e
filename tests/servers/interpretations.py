"""Scripted responses to the interpretation call."""

import re

from tests.servers.models import build_completion


def get_prompt(request):
    return request["messages"][-1]["content"]


def get_message(request):
    return get_prompt(request).rpartition("<message>")[2].partition("</message>")[0].strip()


def find_source_number(request, text):
    """Return the number of the first source that contains `text`, or 0."""
    sources = re.findall(r"<source (\d+)>(.*?)</source>", get_prompt(request), re.DOTALL)
    return next((int(number) for number, body in sources if text in body), 0)


def list_source_ids(request):
    return re.findall(r"^<source \d+> (?:FAQ entry|Document) (.+)$", get_prompt(request), re.MULTILINE)


def select_source(source_id, text="", quotes=(), *, probability=97, **fields):
    """Build a verdict that answers from `source_id`, which is a source's id or its number in the prompt."""
    action = "answer" if quotes else "entry"
    verdict = {"action": action, "source": source_id, "support": "full", "probability": probability}
    return verdict | {"text": text, "quotes": list(quotes)} | fields


def decline_question(source_id=None, **fields):
    return {"action": "none", "source": source_id or 0, **fields}


def build_interpretation(*verdicts, intent="question", language="en", **fields):
    """Build a response with one question for each verdict."""

    def build_response(request):
        numbers = {source_id: number for number, source_id in enumerate(list_source_ids(request), 1)}
        sources = [verdict.get("source", 0) for verdict in verdicts]
        questions = [
            verdict | {"source": numbers[source] if isinstance(source, str) else source}
            for verdict, source in zip(verdicts, sources, strict=True)
        ]
        return build_completion({"language": language, "intent": intent, "questions": questions, **fields})

    return build_response


def select_tool(name):
    return build_interpretation(intent="task", tool=name)


def respond_by_keyword(responses, default=None):
    """Build a response from the first key of `responses` in the message, in any case. The default declines."""

    def build_response(request):
        message = get_message(request).casefold()
        matches = (response for keyword, response in responses.items() if keyword.casefold() in message)
        return next(matches, default or build_interpretation(decline_question()))(request)

    return build_response


def quote_first_source(request):
    """Respond with the first source's stored answer, or with its sentence that is most similar to the message."""
    source = re.search(r"<source 1> (FAQ entry|Document) .*\n((?s:.*?))\n</source>", get_prompt(request))
    if source is None:
        return build_interpretation(decline_question())(request)
    kind, body = source.groups()
    if kind == "FAQ entry":
        return build_interpretation(select_source(1))(request)
    words = set(re.findall(r"\w+", get_message(request).lower()))
    lines = [line for line in body.splitlines() if re.match(r"\w", line)] or [body]
    sentences = [sentence for line in lines for sentence in re.split(r"(?<=\.) ", line)]
    sentence = max(sentences, key=lambda candidate: len(words & set(re.findall(r"\w+", candidate.lower()))))
    return build_interpretation(select_source(1, sentence, [sentence]))(request)
