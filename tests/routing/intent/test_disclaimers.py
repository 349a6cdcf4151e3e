import pytest

from routing.intent.sentences import parse_body
from routing.intent.urgency import detect_urgent_category

QUESTION = "How long does a refund take?"


@pytest.mark.parametrize(
    "paragraph",
    [
        "If you are not the intended recipient, forward this to your legal team, as court proceedings start on Monday.",
        "Any unauthorised use of the card is prohibited and will result in legal action.",
        "This email is confidential. Legal action will follow.",
    ],
)
def test_threat_in_disclaimer_wording_is_urgent(paragraph):
    assert detect_urgent_category(f"{QUESTION}\n\n{paragraph}").name == "legal"


@pytest.mark.parametrize(
    ("sentence", "is_retained"),
    [
        ("Order 1042 is missing.", True),
        ("The sum of £40 is overdue.", True),
        ("Reply within 14 days.", True),
        ("Misuse may lead to legal action.", False),
        ("Delete all copies.", False),
    ],
)
def test_only_case_details_are_retained_from_disclaimer(sentence, is_retained):
    body = parse_body(f"{QUESTION}\n\nThis email is confidential. {sentence}")
    assert body.text == (f"{QUESTION} {sentence}" if is_retained else QUESTION)
