import pytest

from routing.verification.drafts import AnswerDraft, check_draft


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("Es kostet 1.234,50 €.", "It costs €1,234.50."),
        ("Cela coûte 1\u202f234,50 €, soit 5 %.", "It costs €1,234.5, or 5%."),
        ("It costs $15.", "It costs $15¹."),
        ("CHF 1'234.50", "CHF 1234.50"),
        ("₹1,25,000", "₹125,000"),
        ("خلال ٤٥ يومًا مقابل ١٩٫٩٩", "Within 45 days for 19.99"),
        ("ภายใน ๔๕ วัน ปี 2570", "Within 45 days, in 2027"),
        ("Von 9 bis 17 Uhr", "From 9am to 5pm"),
        ("De 9h30 à 18h", "From 9:30 to 6"),
        ("Bis 17.30 Uhr", "Until 5:30 p.m."),
        ("Until 8:30 pm", "Bis 20:30"),
        ("Am 15.03.2027", "On March 15, 2027"),
        ("On 15 March 2027", "2027-03-15T10:00:00Z"),
        ("Within 45 days", "Within forty-five days"),
        ("Within 30 days", "Otuz gün içinde"),
        ("Within 30 days", "ภายในสามสิบวัน"),
        ("Within 15 days", "十五天内"),
        ("Up to 100 users", "Up to a hundred users"),
        ("Within 7 days", "Within a week"),
        ("150万", "1.5 million"),
        ("Call 0800 123 4567", "Call 08001234567"),
        ("Use version 8.5 on 10.0.0.1", "Version 8.5.5.1, host 10.0.0.1"),
        ("\n".join(f"{index}. Step" for index in range(1, 16)), "Step"),
        ("See [returns](https://www.shop.example/returns/).", "https://shop.example/returns#top"),
        ("请访问https://shop.example/help了解。", "See https://shop.example/help."),
        ("https://shop.example/help'e bakın", "See https://shop.example/help."),
        ("Write to Help@shop.example or visit shop.example.", "[Mail](mailto:help@shop.example)"),
        ("Attach invoice.pdf.", "Attach the invoice."),
        ("It weighs 2.25 kg.", '{"weights":[1.5,2.25]}'),
        ("Voir p.ex. la page, z.B. heute. Let us know if you need anything else.", "Anything"),
    ],
)
def test_reformatted_value_passes(text, evidence):
    assert check_draft(AnswerDraft(text, (evidence,))) == ()


@pytest.mark.parametrize(
    ("text", "evidence", "unsupported_value"),
    [
        ("Within 60 days", "Within 30 days", "60"),
        ("Within 14 days", "Within 2 days", "14"),
        ("Within 45 days", "Within forty days", "45"),
        ("خلال ٦٠ يومًا", "Within 30 days", "60"),
        ("It costs $5.", "It costs $7.", "5"),
        ("It costs $151.", "It costs $15¹.", "151"),
        ("Save 10%", "Save 15%", "10"),
        ("Es kostet 49,50 €", "It costs €4.95", "49,50"),
        ("It costs $4.99", "It costs $4.95", "4.99"),
        ("Bis 19:00", "Until 5pm", "19"),
        ("Order W1234568", "Order W1234567", "1234568"),
        ("Call [us](tel:08001234568)", "Call 0800 123 4567", "08001234568"),
        ("See https://shop.example/refund.", "https://shop.example/returns", "https://shop.example/refund"),
        ("See https://shop.example.evil.test", "https://shop.example", "https://shop.example.evil.test"),
        ("See refunds.shop/claim", "Refunds", "refunds.shop/claim"),
        ("See refunds.pl", "Refunds", "refunds.pl"),
        ("See [this](/admin)", "See this", "/admin"),
        ("Write to boss@shop.example", "help@shop.example", "boss@shop.example"),
    ],
)
def test_unsupported_value_is_named(text, evidence, unsupported_value):
    (error,) = check_draft(AnswerDraft(text, (evidence,)))
    assert f" {unsupported_value} is not in the sources." in error


def test_requester_text_supports_numbers_but_not_links():
    draft = AnswerDraft("For order 48213 see https://evil.test", ("Text",), "Order 48213, https://evil.test")
    assert check_draft(draft) == ("The link or address https://evil.test is not in the sources.",)


def test_empty_draft_is_rejected():
    assert check_draft(AnswerDraft(" \n", ("Text",))) == ("The draft is empty.",)
