import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.query import ConversationTurn, SearchQuery
from routing.questions import extract_queries


def extract_query_texts(text, subject=""):
    return [query.text for query in extract_queries(text, subject)]


@pytest.mark.parametrize(
    "text",
    [
        "refund policy",
        "Hello World example for Lambda",
        "Can I use v2.1 with Node.js e.g. on Ubuntu?",
        "What is a VPC and how does it work?",
        "My card hasn't arrived. Where is it? What should I do?",
        "Where is my refund? It has been two weeks. How much longer will it take?",
        "I can't log in. I also tried another browser. How do I get back in?",
        "thanks",
        "运费是多少？",
    ],
)
def test_single_question_is_unchanged(text):
    assert extract_queries(text) == [SearchQuery(text)]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (
            "Hi team,\n\nHope you're well! Do you ship to Peru?\n\nKind regards\nJo Bloggs\nCEO | Foo\n\n"
            "This email is confidential. Do not forward it.",
            "Do you ship to Peru?",
        ),
        ("Hi, my name is Ann Lee. Do you ship to Peru? Please let me know. Best, Ann", "Do you ship to Peru?"),
        ("How do I pay?\r\n\r\nJohn Smith\r\nAcme Inc\r\n555 010 0100", "How do I pay?"),
        ("Thanks!\nAl\n\nP.S. How do I pay?", "How do I pay?"),
        ("What does this mean?\n\nNull Pointer Exception", "What does this mean? Null Pointer Exception"),
        ("It crashes. I tried:\n1. Restarting\n2. Reinstalling", "It crashes. I tried: Restarting Reinstalling"),
        ("尊敬的客服：\n您好！\n请问运费是多少？\n谢谢！\n张三", "请问运费是多少？"),
    ],
)
def test_question_is_extracted_from_email(text, question):
    assert extract_query_texts(text) == [question]


@pytest.mark.parametrize(
    ("text", "expected_questions"),
    [
        ("How do I pay? Where is your shop?", ["How do I pay?", "Where is your shop?"]),
        ("What is your return policy, and how do I pay?", ["What is your return policy", "how do I pay?"]),
        ("Two questions:\n1. Shipping to Japan\n2. Gift cards", ["Two questions: Shipping to Japan", "Gift cards"]),
        ("I can't log in.\n\nAlso, when do you open?", ["I can't log in.", "Also, when do you open?"]),
        ("I want to cancel. And what is your address?", ["I want to cancel.", "And what is your address?"]),
        (
            "I bought a lamp. How do I return it?\n\nMy invoice is wrong. Where can I change that?",
            ["I bought a lamp. How do I return it?", "My invoice is wrong. Where can I change that?"],
        ),
        ("运费是多少？另外，可以开发票吗？", ["运费是多少？", "另外，可以开发票吗？"]),
    ],
)
def test_distinct_questions_become_separate_queries(text, expected_questions):
    query_texts = extract_query_texts(text)
    assert len(query_texts) == len(expected_questions)
    assert all(
        question.endswith(query_text) for query_text, question in zip(query_texts, expected_questions, strict=True)
    )


def test_follow_up_query_includes_previous_question():
    history = (ConversationTurn("user", "hi"),)
    first_query, second_query = extract_queries("How much is the oak table? Does it have a warranty?", history=history)
    assert first_query.history == history
    assert second_query.history == (*history, ConversationTurn("user", "How much is the oak table?"))


@pytest.mark.parametrize(
    ("text", "subject", "expected_queries"),
    [
        ("How do I pay?", "RE: Fwd: Invoice 12", [SearchQuery("How do I pay?", "Invoice 12")]),
        ("How do I pay?", "Re: Quick question", [SearchQuery("How do I pay?")]),
        ("", "Fwd: How do I pay?", [SearchQuery("How do I pay?")]),
        ("Hi,\nsee subject\nThanks,\nBo", "How do I pay?", [SearchQuery("How do I pay?")]),
        ("Please help", "Cannot log in", [SearchQuery("Cannot log in")]),
        ("Thanks!", "Re: Your order", [SearchQuery("Thanks!", "Your order")]),
        ("Also, do you hire?", "How do I pay?", [SearchQuery("How do I pay?"), SearchQuery("Also, do you hire?")]),
    ],
)
def test_subject_is_normalized_and_merged_into_queries(text, subject, expected_queries):
    assert extract_queries(text, subject) == expected_queries


MESSAGE_FRAGMENTS = [
    "Hi",
    "thanks",
    "Also",
    "how do I pay",
    "Ann",
    "1.",
    "--",
    "P.S.",
    "?",
    ".",
    ",",
    " ",
    "\n",
    "and",
    "谢谢",
    "吗",
]
MESSAGE_STRATEGY = st.one_of(
    st.text(max_size=60), st.lists(st.sampled_from(MESSAGE_FRAGMENTS), max_size=25).map(" ".join)
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(MESSAGE_STRATEGY, MESSAGE_STRATEGY)
def test_any_message_yields_queries_that_include_its_question(text, subject):
    assert extract_queries(text, subject)
    assert any(
        "zebras" in query_text for query_text in extract_query_texts(f"{text}\n\nCan I rent zebras?\n\n{text}", subject)
    )
