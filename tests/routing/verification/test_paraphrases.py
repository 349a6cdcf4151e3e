import pytest

from routing.verification.paraphrases import adds_or_contradicts

RETURN_POLICY = "You can return items within thirty days. Gift cards are valid for 2 years."


@pytest.mark.parametrize(
    ("text", "original_text", "expected"),
    [
        ("You can return an item within 30 days.", RETURN_POLICY, False),
        ("Our gift cards stay valid for two years.", RETURN_POLICY, False),
        ("Gift cards are valid for 3 years.", RETURN_POLICY, True),
        ("Gift cards are valid for five years.", RETURN_POLICY, True),
        ("You cannot return items within thirty days.", RETURN_POLICY, True),
        ("You can't return items within thirty days.", RETURN_POLICY, True),
        ("Gift cards are invalid for 2 years.", RETURN_POLICY, True),
        ("Gift cards are valid for 2 years. Shipping costs nothing.", RETURN_POLICY, True),
        ("Gift cards are valid for 2 years, see shop.example.", RETURN_POLICY, True),
        ("We accept PayPal.", "We do not accept PayPal.", True),
        ("Wir versenden nicht nach Kanada.", "Wir versenden nach Kanada.", True),
        ("我们不支持货到付款。", "我们支持货到付款。", True),
    ],
)
def test_addition_or_negation_is_distinguished_from_paraphrase(text, original_text, expected):
    assert adds_or_contradicts(text, original_text) == expected
