import dataclasses
import re
import tomllib
from pathlib import Path

import pytest

from routing.intent.classifier import IntentClassifier, is_human_request, is_human_request_subject
from routing.intent.sentence_classifier import load_examples, select_language
from routing.intent.sentences import parse_body, split_sentences
from routing.intent.signals import depends_on_attachment, is_confirmation, is_negative_feedback, is_thanks
from routing.intent.tokenization import normalize_text
from routing.intent.urgency import detect_urgent_category
from routing.languages.registry import LANGUAGES
from routing.questions import extract_queries

BACKGROUNDS = {
    "de": "Wir sind im Herbst umgezogen. Die neue Wohnung hat einen kleinen Balkon. Dafür suche ich noch Möbel.",
    "ar": "انتقلنا إلى بيت جديد في الخريف. فيه شرفة صغيرة. وما زلت أبحث عن أثاث لها.",
    "th": "เราย้ายบ้านเมื่อปลายปีที่แล้ว บ้านใหม่มีระเบียงเล็กอยู่ด้านหลัง ตอนนี้ยังหาโต๊ะกับเก้าอี้อยู่",
    "hi": "हम पिछले साल नए घर में आए। उसमें एक छोटी बालकनी है। मैं उसके लिए कुर्सियाँ ढूँढ रही हूँ।",
}


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("Wenn Sie das Geld nicht erstatten, sehe ich mich gezwungen, meinen Anwalt zu beauftragen.", "legal"),
        ("Si no me devuelven el dinero hoy los demando.", "legal"),
        ("Paramı iade etmezseniz yasal yollara başvuracağım.", "legal"),
        ("إذا لم تردوا المال سوف ألجأ إلى القضاء", "legal"),
        ("ผมปรึกษาทนายแล้วและจะดำเนินการทางกฎหมาย", "legal"),
        ("Podám na vás žalobu.", "legal"),
        ("Wie ändere ich mein Passwort? Ich glaube, jemand hat mein Konto gehackt.", "fraud"),
        ("Konto gehackt", "fraud"),
        ("Alguien ha entrado en mi cuenta sin permiso y ha cambiado mi contraseña.", "fraud"),
        ("מישהו פרץ לחשבון שלי", "fraud"),
        ("شكرا\nتم اختراق حسابي", "fraud"),
        ("Спасибо\nаккаунт взломали", "fraud"),
        ("Mein Kind hat sich an der Kante des Tisches geschnitten und musste genäht werden.", "injury"),
        ("La freidora que les compré explotó y mi esposa tiene quemaduras en el brazo.", "injury"),
        ("Geçen hafta aldığım ütü elimi yaktı, doktora gitmek zorunda kaldım.", "injury"),
        ("ซื้อหม้อทอดไปเมื่ออาทิตย์ที่แล้ว ใช้ครั้งแรกก็ไฟลุก มือโดนลวกจนพอง", "injury"),
        ("What is the status of our order?\n\nIch werde meinen Anwalt einschalten, wenn Sie nicht zahlen.", "legal"),
    ],
)
def test_urgent_category_is_detected_in_any_language(text, category):
    assert detect_urgent_category(text).name == category


@pytest.mark.parametrize(
    "text",
    [
        "Ich habe mir beim Skifahren das Handgelenk gebrochen.",
        "Me lesioné la rodilla corriendo y quiero cancelar mi inscripción.",
        "Bisikletten düşüp kolumu kırdım, üyeliğimi iptal edebilir miyim?",
        "Meine Matte ist undicht. Ich will mit einem Menschen sprechen.",
        "Mein Konto ist gesperrt und ich komme nicht mehr rein.",
        "Meine Kollegin hat das Konto damals eingerichtet. Mein Mann hat die Verpackung schon weggeworfen.",
        "الجهاز لا يعمل والغطاء مكسور",
        "อยากยกเลิกสมาชิก",
        "Wie lange dauert die Lieferung?\n\nMit freundlichen Grüßen\nDr. Eva Klein\nRechtsanwältin",
    ],
)
def test_similar_wording_is_not_urgent_in_any_language(text):
    assert detect_urgent_category(text) is None


@pytest.mark.parametrize(
    ("language", "threat", "human_request"),
    [
        ("de", "Ich behalte mir rechtliche Schritte vor.", "Kann ich bitte mit jemandem sprechen?"),
        ("ar", "سوف أوكل محاميا ضدكم.", "ممكن أتكلم مع أحد من الدعم؟"),
        ("th", "ผมปรึกษาทนายแล้วและจะดำเนินการทางกฎหมาย", "อยากคุยกับเจ้าหน้าที่เรื่องใบเสร็จค่ะ"),
        ("hi", "मैं आपके खिलाफ अदालत में मुकदमा दायर करूँगी।", "मुझे आपके किसी कर्मचारी से बात करनी है।"),
    ],
)
def test_sentence_is_detected_inside_long_email(language, threat, human_request):
    background = BACKGROUNDS[language]
    assert len(split_sentences(background)) == 3
    assert detect_urgent_category(background) is None
    assert not is_human_request(background)
    assert detect_urgent_category(f"{background} {threat} {background}").name == "legal"
    assert is_human_request(f"{background} {human_request} {background}")


@pytest.mark.parametrize(
    ("text", "route"),
    [
        ("Quisiera hablar con alguien sobre mi factura.", "human"),
        ("Bir yetkiliyle görüşebilir miyim?", "human"),
        ("Chci mluvit s člověkem.", "human"),
        ("Wie füge ich einen Mitarbeiter zu meinem Konto hinzu?", "faq"),
        ("¿Cómo agrego un agente a mi equipo?", "faq"),
        ("Sehr geehrte Frau Weber,", "chat"),
        ("Dobrý den", "chat"),
        ("Děkuji, ale nefunguje to.", "faq"),
        ("የመላኪያ ዋጋ ስንት ነው", "faq"),
    ],
)
def test_route_is_chosen_in_any_language(text, route):
    assert IntentClassifier([]).classify_message(text).route == route


@pytest.mark.parametrize(
    ("text", "expected"), [("Děkuji mnohokrát!", True), ("תודה רבה", True), ("Thanks", True), ("Dobrý den", False)]
)
def test_chat_intent_distinguishes_thanks_without_language_module(text, expected):
    intent = IntentClassifier([]).classify_message(text)
    assert (intent.route, intent.is_thanks) == ("chat", expected)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("Need a human", True),
        ("Please call me back", True),
        ("Bitte um Rückruf", True),
        ("Staff", False),
        ("Hire", False),
        ("Manager", False),
        ("Personal", False),
        ("Customer service", False),
        ("Support request", False),
        ("Kundenservice", False),
        ("", False),
    ],
)
def test_short_subject_needs_explicit_human_request(subject, expected):
    assert is_human_request_subject(subject) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Vielen Dank!\n\nMit freundlichen Grüßen\nJürgen Öztürk", True),
        ("¡Muchas gracias!", True),
        ("Çok teşekkür ederim, İyi çalışmalar", True),
        ("شكراً جزيلاً", True),
        ("ขอบคุณมากครับ", True),
        ("बहुत धन्यवाद।", True),
        ("ありがとうございました。", True),
        ("Danke, aber es geht nicht.", False),
        ("Gracias por nada", False),
        ("Спасибо\nзаказ потерялся", False),
        ("شكرا\nالطلب ناقص", False),
        ("ขอบคุณครับ\nของหาย", False),
        ("Merci ?", False),
    ],
)
def test_thanks_is_recognized_only_without_other_content(text, expected):
    assert is_thanks(text) is expected


@pytest.mark.parametrize(
    "text",
    ["Ja", "Ja, bitte.\n\nViele Grüße\nAnna", "Sí", "Oui, merci", "Evet", "نعم", "ใช่ครับ", "जी हाँ", "Да", "はい", "네"],
)
def test_unconditional_yes_is_confirmation(text):
    assert is_confirmation(text)


@pytest.mark.parametrize(
    "text",
    [
        "Nein",
        "Ja?",
        "Ja, wenn es nichts kostet",
        "Danke",
        "Si no hay otra opción",
        "Hayır",
        "Doğru değil",
        "لا",
        "نعم؟",
        "نعم\nلا",
        "ไม่ใช่ครับ",
        "ใช่ไหม",
        "ครับ",
        "जी नहीं",
        "Да нет",
        "いいえ",
    ],
)
def test_negation_condition_or_question_is_not_confirmation(text):
    assert not is_confirmation(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Leider hilft mir das nicht weiter.", True),
        ("Hiç yardımcı olmadı.", True),
        ("Bohužel mi to vůbec nepomohlo.", True),
        ("Das hat geholfen, danke!", False),
        ("¿Y cuánto cuesta a Perú?", False),
    ],
)
def test_negative_feedback_is_detected_in_any_language(text, expected):
    assert is_negative_feedback(text) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Die Rechnung finden Sie im Anhang.", True), ("Les adjunto una foto.", True), ("Was kostet das Zelt?", False)],
)
def test_reference_to_attachment_is_detected_in_any_language(text, expected):
    assert depends_on_attachment(text) is expected


@pytest.mark.parametrize(
    ("text", "query_count"),
    [
        ("Was kostet das Zelt? Wann öffnet der Laden?", 2),
        ("كم سعر الخيمة؟ متى يفتح المتجر؟", 2),
        ("Πόσο κοστίζει η σκηνή; Πότε ανοίγει το κατάστημα;", 2),
        ("เต็นท์หลังนี้ราคาเท่าไหร่ครับ ร้านเปิดกี่โมงครับ", 2),
        ("テントはいくらですか。お店は何時に開きますか。", 2),
        ("Kolik stojí ten stan?\n\nTaké potřebuji změnit svou fakturační adresu.", 2),
        ("Hallo,\n\nwir fahren im Mai nach Italien.\n\nWas kostet das Zelt?\n\nVielen Dank im Voraus\nAnna Roth", 1),
        ("مرحبا\n\nكم سعر الخيمة؟\n\nشكرا\nأحمد علي", 1),
    ],
)
def test_questions_are_split_in_any_language(text, query_count):
    assert len(extract_queries(text)) == query_count


def test_greeting_and_signature_are_removed_in_language_with_module():
    text = "Sehr geehrte Damen und Herren,\n\nwas kostet das Zelt?\n\nMit freundlichen Grüßen\nAnna Roth\nRoth GmbH"
    assert parse_body(text).text == "was kostet das Zelt?"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("refund", "english"),
        ("Café menu for José?", "english"),
        ("asdf qwer", "english"),
        ("Konto gehackt", "multilingual"),
        ("Wie lange dauert der Versand?", "multilingual"),
        ("ขอบคุณ", "multilingual"),
    ],
)
def test_encoder_is_selected_by_language(text, language):
    assert select_language(text) == language


@pytest.mark.parametrize("code", LANGUAGES)
def test_courtesy_patterns_are_in_normalized_form(code):
    for pattern in dataclasses.astuple(LANGUAGES[code].courtesy):
        letters = "".join(character for character in re.compile(pattern).pattern if not character.isascii())
        assert all(normalize_text(letter) == letter for letter in letters)


def test_held_out_messages_are_not_examples():
    languages = tomllib.loads((Path(__file__).parent / "held_out_languages.toml").read_text(encoding="utf-8"))
    messages = {text for cases in languages.values() for key in ("urgent", "calm", "person") for text in cases[key]}
    assert not messages & {text for text, _ in load_examples("multilingual")}
