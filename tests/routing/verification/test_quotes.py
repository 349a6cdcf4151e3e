import pytest

from routing.verification.quotes import locate_quote

ARTICLE = """# Payments

Intro text. We do not accept PayPal. Cards are charged at dispatch, e.g. on Monday. It is impossible to pay later.

## Refunds

Some background. These items cannot be returned:

- Gift cards
- Opened software. This includes games.
  - Unless it is **faulty**
  - Licences

| Plan | Price |
|---|---|
| Basic | $4.95 |
| Pro | $300 |

## Steps

1. Open [Settings](https://shop.example/settings).
2. Select Billing.
"""
REFUNDS_CONTEXT = "# Payments\n## Refunds\nThese items cannot be returned:\n"
STEPS_CONTEXT = "# Payments\n## Steps\n1. Open [Settings](https://shop.example/settings).\n2. Select Billing."


@pytest.mark.parametrize(
    ("quote", "expected"),
    [
        ("accept PayPal", "# Payments\nWe do not accept PayPal."),
        ("We do … accept  paypal!", "# Payments\nWe do not accept PayPal."),
        ("on Monday", "# Payments\nCards are charged at dispatch, e.g. on Monday."),
        ("gift cards", f"{REFUNDS_CONTEXT}- Gift cards"),
        ("it is faulty", f"{REFUNDS_CONTEXT}- Opened software. This includes games.\n  - Unless it is **faulty**"),
        ("Pro $300", f"{REFUNDS_CONTEXT}| Plan | Price |\n| Pro | $300 |"),
        ("Open Settings. Select Billing.", STEPS_CONTEXT),
        ("1. Open Settings. 2. Select Billing.", STEPS_CONTEXT),
    ],
)
def test_quote_is_expanded_to_context(quote, expected):
    assert locate_quote(quote, ARTICLE) == expected


@pytest.mark.parametrize(
    "quote", ["We accept PayPal", "possible to pay later", "Pro $30", "Basic $495", "PayPal ... Intro", "", "...", "**"]
)
def test_absent_quote_is_not_located(quote):
    assert locate_quote(quote, ARTICLE) is None


@pytest.mark.parametrize(
    ("quote", "source_text", "expected"),
    [
        ("支持货到付款", "欢迎光临。我们不支持货到付款。谢谢。", "我们不支持货到付款。"),
        ("รับบัตร เครดิต", "เราไม่รับบัตรเครดิต", "เราไม่รับบัตรเครดิต"),
        ("نقبل الشيكات", "مرحبا بكم. لا نقبل الشيكات. شكرا.", "لا نقبل الشيكات."),
        ("iade yapılmaz", "Merhaba. İADE YAPILMAZ.", "İADE YAPILMAZ."),
        ("cafe\u0301 is open", "No\r\ncafé is open. Sorry.", "No\ncafé is open."),
        ("Smith can sign", "Not even Dr. Smith can sign.", "Not even Dr. Smith can sign."),
        ("Cash", "We never accept:\n\nCash", "We never accept:\nCash"),
    ],
)
def test_quote_is_located_in_any_script(quote, source_text, expected):
    assert locate_quote(quote, source_text) == expected
