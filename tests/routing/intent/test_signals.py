import pytest

from routing.intent.signals import (
    depends_on_attachment,
    is_case_specific,
    is_confirmation,
    is_negative_feedback,
    is_repeated_question,
    is_thanks,
    parse_option_index,
)

SIGNATURE = "\n\nBest regards,\nJohn Smith\nSenior software engineer\nAcme Corp | +1 555 010 0100"
DISCLAIMER = "\n\nThis email is confidential. If you are not the intended recipient, please delete it."


@pytest.mark.parametrize(
    "text",
    [
        "thanks",
        "👍",
        ":pray:",
        ":+1::skin-tone-3: :raised_hands:",
        "Thanks so much, that's sorted it!\n\nPriya Nair\nOffice Manager | Fernhill Dental\n0113 496 0000",
        "Perfect, I'll place the order tonight. Thanks",
        "Thanks, I'll wait to hear from you" + SIGNATURE,
        "Thanks, got the email now.",
        "好的，我今晚就下单，谢谢",
        "Got it, thanks John!",
        "Hi Sam,\n\nThanks for the quick reply.\n\nCheers,\nal",
        "That solved my problem. Have a good weekend!" + SIGNATURE + DISCLAIMER,
        "Many thanks for your help with this.\n\nSent from my iPhone",
        "好的，明白了，谢谢您的帮助！\n\n张伟\n北京云帆科技有限公司",
    ],
)
def test_courtesy_only_message_is_thanks(text):
    assert is_thanks(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hi",
        "ok?",
        ":-1:",
        "I'll place the order tonight",
        "Great, I'll take the blue one. Thanks",
        "Thanks. I'll take my business elsewhere",
        "Thanks, I'll order if you can ship by Friday",
        "Thanks, I'll wait for you to cancel the order",
        "thanks, but it didn't work",
        "Thanks for nothing",
        "Thanks for the food poisoning",
        "Thanks for sending the wrong item",
        "Thank you page is blank",
        "Thanks!\nPackage arrived empty",
        "Thanks.\nThe code is 1234 and it expired",
        "Thanks. Order 12345",
        "Thanks!" + SIGNATURE + "\n\nP.S. where is my invoice",
        "谢谢，但是还是不行",
        "谢谢\n电池爆炸了",
    ],
)
def test_message_with_other_content_is_not_thanks(text):
    assert not is_thanks(text)


@pytest.mark.parametrize("text", ["yes", "“Yes”", "Hi,\n\nok\n\nBob", "Yes, that was me." + SIGNATURE, "对，是我发的"])
def test_unconditional_yes_is_confirmation(text):
    assert is_confirmation(text)


@pytest.mark.parametrize(
    "text", ["", "no", "thanks", "yes?", "yes but change the address", "Yes\nActually no, wait", "不是", "是吗", "你好"]
)
def test_other_text_is_not_confirmation(text):
    assert not is_confirmation(text)


def test_chinese_name_after_confirmation_is_signature():
    assert is_confirmation("是的\n\n林伟")
    assert is_confirmation("是的，是我发的。\n\n欧阳小雪\n云帆科技有限公司")


@pytest.mark.parametrize("text", ["是的\n\n先别退", "是的\n\n黄色", "是的\n\n周五", "Ok\nI'll think about it"])
def test_content_after_confirmation_is_not_signature(text):
    assert not is_confirmation(text)


def test_long_confirmation_is_parsed_completely():
    assert is_confirmation("是的" * 90)
    assert not is_confirmation("是的" * 90 + "吗")


@pytest.mark.parametrize(
    ("text", "expected_index"),
    [
        ("2", 1),
        ("the second one", 1),
        ("第一个", 0),
        ("Hi,\n\n#3" + SIGNATURE, 2),
        ("last one", 2),
        ("4", None),
        ("0", None),
        ("1 and 2", None),
        ("not 2", None),
        ("that one", None),
        ("I have 2 cards", None),
    ],
)
def test_option_index_is_parsed(text, expected_index):
    assert parse_option_index(text, 3) == expected_index


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("that did not help", True),
        ("Hi,\n\nSadly the error is still there." + SIGNATURE, True),
        ("not what I asked", True),
        ("这不是我想问的", True),
        ("That helped, thanks!", False),
        ("What if that does not help?", False),
        ("Is the sale still on?", False),
    ],
)
def test_negative_feedback_is_detected(text, expected):
    assert is_negative_feedback(text) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("why is my contract still not approved?" + SIGNATURE, True),
        ("我的签证材料审核完了吗？", True),
        ("how do I change my password?", False),
        ("My last parcel was late. Which couriers do you work with?", False),
    ],
)
def test_case_specific_question_is_detected(text, expected):
    assert is_case_specific(text) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi," + SIGNATURE, True),
        ("see attached", True),
        ("what does this screenshot mean", True),
        ("Why am I getting this error?", True),
        ("请看附件", True),
        ("Letter attached.", True),
        ("See the photo", True),
        ("Invoice enclosed, thanks", True),
        ("见照片", True),
        ("Is the hood attached?", False),
        ("Can I see a photo of the tent?", False),
        ("How do I take a screenshot?", False),
        ("Can I resize the attached volume?", False),
    ],
)
def test_attachment_dependency_is_detected(text, expected):
    assert depends_on_attachment(text) is expected


@pytest.mark.parametrize(
    ("previous_text", "current_text", "expected"),
    [
        ("How do I reset my password?", "Hi again,\nI asked how I can reset my password." + SIGNATURE, True),
        ("How long does shipping take?", "How many days does delivery take?", True),
        ("怎么修改密码？", "密码要如何更改？", True),
        ("Do you ship to Mexico?", "and to Canada?", False),
        ("Do you ship to Mexico?", "Do you ship to Canada?", False),
        ("How do I enable versioning?", "How do I disable versioning?", False),
        ("When is the sale?", "Where is the sale?", False),
        ("How long does shipping take?", "How long does express shipping take?", False),
        ("thanks", "thanks", False),
    ],
)
def test_repeated_question_is_detected(previous_text, current_text, expected):
    assert is_repeated_question(current_text, ["What are your opening hours?", previous_text]) is expected
