import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from routing.intent.classifier import IntentClassifier, ToolHint

TOOLS = [
    ToolHint("order_status", "Get the status of an order.", ("Where is my order?", "Has my order shipped?")),
    ToolHint("cancel_order", "Cancel an order that has not shipped.", ("Cancel my order",)),
    ToolHint("return_items", "Return delivered items for a refund.", ("I want to return the lamp I bought",)),
    ToolHint("stock", "Get a product's variants and stock.", ("Is the blue kettle in stock?",)),
]
VERBOSE_EMAIL_TEMPLATE = (
    "Hello!\n\nMy niece marries in June. I have bought from you twice and loved both pieces. {}\n\nWarmly,\nJo"
)
CASES = [
    ("where is my order #W123?", "task", "order_status"),
    ("cancel #W123", "task", "cancel_order"),
    (VERBOSE_EMAIL_TEMPLATE.format("Sadly I have to return the dress that came yesterday."), "task", "return_items"),
    ("Is the red kettle in stock?", "task", "stock"),
    ("帮我取消这个订单", "task", "cancel_order"),
    ("Summarize the last ten tickets and email me", "task", None),
    ("what is your return policy?", "faq", None),
    ("hi, how do I cancel an order?", "faq", None),
    (VERBOSE_EMAIL_TEMPLATE.format("If a dress were too small, how long would I have to return it?"), "faq", None),
    ("thanks, but do you also ship to Ireland?", "faq", None),
    ("how do I add a human reviewer", "faq", None),
    ("install the SSM agent", "faq", None),
    ("I don't need a human, just tell me the delivery times", "faq", None),
    ("不用转人工，我就想知道运费多少", "faq", None),
    ("“talk to a person”", "human", None),
    ("How long is shipping? Actually just get me a human.", "human", None),
    (
        VERBOSE_EMAIL_TEMPLATE.format("I would really like someone from your staff to handle this personally."),
        "human",
        None,
    ),
    ("My mat leaks. Please let me talk to a person.", "human", None),
    ("could a colleague give me a ring", "human", None),
    ("I'd prefer to hear from Sarah", "human", None),
    ("Could you pass this to Mark in accounts?", "human", None),
    ("Can Tom get back to me on this?", "human", None),
    ("我想找上次那位李小姐", "human", None),
    ("Can a colleague use my account?", "faq", None),
    ("Can I talk to Alexa with this speaker?", "faq", None),
    ("Sarah told me you ship to Spain, is that right?", "faq", None),
    ("能给我找个真人吗", "human", None),
    ("Hello there, how are you?", "chat", None),
    ("Hi,\n\nMaria Lopez\nAcme Inc.\nmaria@acme.example", "chat", None),
    ("好的，谢谢！", "chat", None),
]


@pytest.mark.parametrize(("text", "route", "tool"), CASES)
def test_message_is_classified_by_route_and_tool(text, route, tool):
    intent = IntentClassifier(TOOLS).classify_message(text)
    assert (intent.route, intent.tool) == (route, tool)


def test_only_commands_are_tasks_without_tools():
    classifier = IntentClassifier([])
    assert classifier.classify_message("Has my parcel shipped?").route == "faq"
    assert classifier.classify_message("Please cancel my subscription").route == "task"


def test_classifier_is_thread_safe():
    classifier = IntentClassifier(TOOLS)
    with ThreadPoolExecutor(4) as pool:
        intents = pool.map(classifier.classify_message, [text for text, _, _ in CASES])
    assert [intent.route for intent in intents] == [route for _, route, _ in CASES]


def test_english_loads_no_multilingual_encoder_or_scikit_learn(tmp_path):
    script = """
import sys
from routing.intent.classifier import IntentClassifier
from routing.intent.urgency import detect_urgent_category
text = "How long does shipping take to Canada?\\n\\nThanks,\\n\\u738b\\u4f1f"
print(IntentClassifier([]).classify_message(text).route, detect_urgent_category(text), "sklearn" in sys.modules)
"""
    environment = os.environ | {"DESKHAND_MULTILINGUAL_EMBEDDER": str(tmp_path)}  # Empty, so loading would fail.
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ["faq", "None", "False"], result.stderr
