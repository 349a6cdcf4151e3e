import json

import pytest

from bot.data_lifecycle.erasure.redaction import MentionRedactor, QuoteRedactor, redact_value
from knowledge.nesting import MAX_NESTING_LEVELS

MENTION_REDACTOR = MentionRedactor("zoe@example.org", ["Zoë Kim", "金佐伊"], ["Zoë", "open", "P1"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to <ZOE@Example.org>.", "Write to <_>."),
        ("Ask zoe@example.org.", "Ask _."),
        ("public:zoe@example.org ?to=zoe%40example.org", "public:_ ?to=_"),
        ("ZOË\n kim's tent, said Zoë", "_'s tent, said _"),
        ('log: "From:\\nZo\\u00eb Kim"', 'log: "From:\\n_"'),
        ("请联系金佐伊或zoe@example.org谢谢", "请联系_或_谢谢"),
        ('Kim, Zoë; "Zoë","Kim" N:Kim;Zoë', '_, _; "_","_" N:_;_'),
        ("CV_Zoë_Kim.pdf, Zoe\u0308 Kim", "CV__.pdf, _"),
        ("chloezoe@example.org a.zoe@example.org zoe@example.org.uk Zoëlle open P1", None),
    ],
)
def test_only_exact_mentions_are_redacted(text, expected):
    assert MENTION_REDACTOR.redact_text(text).replace("[forgotten]", "_") == (expected or text)


def test_reformatted_quotes_are_redacted_except_small_talk():
    quote_redactor = QuoteRedactor(
        ["My card 4111 1111 1111 1111 was charged twice on the ferry", "Thank you", "PIN 4471"]
    )
    assert quote_redactor.redact_text("> 1111 was charged\n> twice on the… Thank you") == "> [forgotten]… Thank you"
    assert quote_redactor.redact_text("She said pin 4471!") == "She said [forgotten]!"
    assert quote_redactor.is_mostly_quoted("was charged twice on the ferry")
    assert not quote_redactor.is_mostly_quoted("My son says he was charged twice on the bus to school")


def test_redacted_embedded_json_stays_valid():
    json_text = json.dumps({"said": ['Zoë Kim said "hi"'], "n": 1})
    assert json.loads(redact_value(json_text, MENTION_REDACTOR.redact_text)) == {
        "said": ['[forgotten] said "hi"'],
        "n": 1,
    }


@pytest.mark.parametrize("depth", [MAX_NESTING_LEVELS, MAX_NESTING_LEVELS + 1, 5000])
def test_deeply_nested_embedded_json_is_redacted(depth):
    text = f'{"[" * depth}"Zoë Kim"{"]" * depth}'

    assert redact_value(text, MENTION_REDACTOR.redact_text) == text.replace("Zoë Kim", "[forgotten]")
