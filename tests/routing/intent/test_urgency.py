import pytest

from routing.intent.urgency import detect_urgent_category, detect_urgent_notice

FILLER_SENTENCES = [
    f"In {year} we ordered chairs from your catalogue and painted the hall." for year in range(1700, 2000)
]


@pytest.mark.parametrize(
    ("text", "category", "priority"),
    [
        ("You'll be hearing from our attorneys.", "legal", "P1"),
        ("I opened a dispute on PayPal this morning.", "chargeback", "P1"),
        ("How do I change my password, someone hacked me", "fraud", "P1"),
        ("After two capsules I broke out in hives.", "injury", "P0"),
        ("Please remove everything you have on file about me.", "erasure", "P1"),
        ("I would like to be compensated for the three days without service.", "compensation", "P1"),
        ("I will sue you. The kettle scalded my hand.", "injury", "P0"),
        ("运费多少？另外你们的锅炸了，我妈受伤了", "injury", "P0"),
        ("销户信息别留", "erasure", "P1"),
        ("不想用了，别再存我的手机号和地址", "erasure", "P1"),
        ("I'll go to Trading Standards", "legal", "P1"),
        ("Do gift cards expire? Put it right or my credit card company will do it", "chargeback", "P1"),
        ("The bottle leaked and stained my carpet", "compensation", "P1"),
        ("The heater burst into flames and ruined my carpet", "injury", "P0"),
        ("I was in hospital for two days because of your supplement", "injury", "P0"),
        ("I am in hospital.", "injury", "P0"),
        ("My son is in hospital now.", "injury", "P0"),
        ("My doctor says the rash came from your cream", "injury", "P0"),
        ("I broke my leg because your ski binding failed", "injury", "P0"),
        ("The mat slid and I fell and broke my wrist.", "injury", "P0"),
        ("Please cancel my order or I will take legal action.", "legal", "P1"),
        ("hi i ordered a kettle last week it never came nobody answers my emails i will sue you", "legal", "P1"),
        ("请把你们保存的我的资料全部清掉", "erasure", "P1"),
    ],
)
def test_most_severe_category_is_returned(text, category, priority):
    urgent_category = detect_urgent_category(text)
    assert (urgent_category.name, urgent_category.priority) == (category, priority)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hi, this is Sue. Will Sue Park be able to log in too?",
        "Sue and I both need a login.",
        "What's a healthy burn rate?",
        "It hurts performance.",
        "how do I delete a bucket",
        "what is Amazon Fraud Detector",
        "where are your legal terms",
        "I want my money back, the lamp is broken",
        "如何取消协议？",
        "怎么销户？",
        "Are you approved by Trading Standards?",
        "My cardiologist advised less caffeine so I'd like to swap to decaf",
        "I was in hospital for a month so I missed the return window. Can I still return it?",
        "I was hospitalised in March and couldn't send it back in time",
        "我住院一个月，错过了退货期，还能退吗",
        "Do you ship to Spain?\n\nRegards,\nSue Park\nLegal Counsel, Fraud & Disputes\n\nThis email is confidential. "
        "Delete it and all its data. Misuse may result in legal action.",
    ],
)
def test_keyword_overlap_is_not_urgent(text):
    assert detect_urgent_category(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "I built a site for a client who will take it over and pay for it themselves. How do I transfer it?",
        "An agency will take over our account and pay the invoices from now on.",
        "My partner used my card to buy this as a gift, can I exchange it?",
        "My mat leaks. Please let me talk to a person.",
        "The kettle lid is cracked and it leaks",
        "I broke my leg skiing",
        "I broke my leg skiing and can't use my season pass, can I get a refund?",
        "I fractured my ankle playing netball so I need to cancel my gym pass.",
        "My husband was injured in a car crash so we must postpone the delivery.",
        "How long does a refund take?\n\nKim Berg\n\nBEWARE OF PAYMENT FRAUD. We never change bank details by email.",
    ],
)
def test_authorized_use_product_defect_or_unrelated_injury_is_not_urgent(text):
    assert detect_urgent_category(text) is None


@pytest.mark.parametrize(
    ("file_text", "category"),
    [
        ("Dear Sirs,\n\nI will take you to court unless you pay.", "legal"),
        ("Sehr geehrte Damen und Herren,\n\nich werde Sie vor Gericht bringen.", "legal"),
        ("The heater can catch fire if it is covered. Hot surfaces cause burns.", None),
        (
            "Stellen Sie das Gerät gerade auf. Vorsicht: Heiße Oberflächen können Verbrennungen verursachen.",
            None,
        ),
    ],
)
def test_attached_letter_is_urgent_but_manual_is_not(file_text, category):
    urgent_category = detect_urgent_category("Do you ship to Spain?", [file_text])
    assert (urgent_category and urgent_category.name) == category


@pytest.mark.parametrize("sentence", ["I am filing a chargeback.", "I'll have my bank claw the payment back."])
def test_urgent_sentence_is_detected_inside_long_email(sentence):
    assert detect_urgent_category(" ".join(FILLER_SENTENCES)) is None
    assert (
        detect_urgent_category(" ".join([*FILLER_SENTENCES[:200], sentence, *FILLER_SENTENCES[200:]])).name
        == "chargeback"
    )


def test_urgent_sentence_is_detected_after_signature():
    text = "Do you ship to Spain?\n\nThanks,\nAl\n\nThis email is confidential. I have spoken to my lawyer."
    assert detect_urgent_category(text).name == "legal"


@pytest.mark.parametrize(
    ("subject", "text", "category"),
    [
        ("A payment has been disputed", "Respond by 4 May.", "chargeback"),
        ("Case PP-1", "A buyer opened a case. The funds are on hold.", "chargeback"),
        ("Legal notice", "You are hereby notified.", "legal"),
        ("Your listing", "We received a notice of copyright infringement.", "legal"),
        ("通知", "买家发起了争议。", "chargeback"),
        ("5 ways to fight fraud", "Chargebacks are rising. Learn how to act when a dispute has been opened.", None),
        ("Your receipt", "If you see an unauthorized charge, call us.\nLegal notice\nPrivacy", None),
        ("Terms update", "We updated our dispute resolution terms.", None),
    ],
)
def test_only_notice_of_open_case_is_urgent(subject, text, category):
    urgent_category = detect_urgent_notice(subject, text)
    assert (urgent_category and urgent_category.name) == category
