import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.languages import detect_language


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How do I reset my password?", "en"),
        ("What does 退款 mean?", "en"),
        ("Wo ist mein Paket?", "de"),
        ("WIE KANN ICH KÜNDIGEN?", "de"),
        ("Beim Start kommt `the file could not be found`, was soll ich tun?", "de"),
        ("Où est ma commande ?", "fr"),
        ("ma carte ne marche pas", "fr"),
        ("¿Dónde está mi pedido?", "es"),
        ("quiero cancelar", "es"),
        ("Siparişim nerede?", "tr"),
        ("kargom nerede", "tr"),
        ("Onde está meu pedido?", "pt"),
        ("Không thể thực hiện", "vi"),
        ("Jag har glömt mitt lösenord", "sv"),
        ("Не работает Google Cloud Storage", "ru"),
        ("Де моє замовлення?", "uk"),
        ("أين طلبي؟", "ar"),
        ("मेरा ऑर्डर कहाँ है?", "hi"),
        ("ลืมรหัสผ่าน", "th"),
        ("注文はどこですか", "ja"),
        ("주문 취소", "ko"),
        ("转人工", "zh"),
        ("VPN 连不上怎么办", "zh"),
    ],
)
def test_short_message_is_detected(text, expected):
    assert detect_language(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Diet plan",
        "Do u have delivery at Kerala",
        "cancel ordr",
        "Main menu",
        "Samsung Galaxy Ultra",
        "café menu",
        "résumé upload",
        "Regards Jürgen Müller",
        "hi im rajesh kumar",
        "refund request 张伟",
        "java.lang.NullPointerException at com.acme.Main.run(Main.java:12)",
        "Run this command:\n```\necho 'Wo ist mein Paket? Ich warte schon seit einer Woche darauf.'\n```",
        "| Region | Endpoint |\n|---|---|\n| São Paulo | ec2.sa-east-1.amazonaws.com |\n| Milan | eu-south-1 |",
    ],
)
def test_informal_or_technical_english_is_not_another_language(text):
    assert detect_language(text) in ("en", None)


@pytest.mark.parametrize("text", ["", " \n", "2", "ok", "👍", "?!", "#A-1042", "https://example.de/hilfe", "a@b.fr"])
def test_text_without_evidence_has_no_language(text):
    assert detect_language(text) is None


@settings(max_examples=100, deadline=None)
@given(st.text(st.characters()))
def test_any_text_yields_two_letter_code_or_none(text):
    language = detect_language(text)
    assert language is None or len(language) == 2


def test_plain_english_and_chinese_do_not_load_model():
    code = (
        "import sys; from knowledge.languages import detect_language as detect; "
        "print(detect('Where is my order?'), detect('我的订单在哪里'), 'py3langid' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["en", "zh", "False"]
