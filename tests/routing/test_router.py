"""The router's decisions without a chat model, on the demo's help centre with the real local models."""

import pytest

from knowledge.query import ConversationTurn
from routing.intent.unresolved_issues import needs_individual_answer
from routing.request import ParsedAttachment

EXTRA_FAQ_CSV = """id,question,answer
close-savings,How do I close my savings account?,Use the savings form.
close-current,How do I close my current account?,Visit a branch.
contracts,How long does contract approval take?,Contracts are approved within five working days.
refund-time,When will I get my refund?,Refunds take five days.
card-arrival,My card hasn't arrived yet,Cards take up to ten days.
运费,运费是多少？,满99元包邮。
密码,忘记密码怎么办？,在登录页点击忘记密码。
营业时间,你们的营业时间是什么时候？,周一至周五上午九点到下午五点。
"""


@pytest.fixture
async def route_message(harness):
    await harness.start_router(tiers=(), files={"more.csv": EXTRA_FAQ_CSV})
    return harness.route_message


async def test_two_questions_get_complete_answer_or_partial_handoff(route_message):
    complete_decision = await route_message("How do I reset my password? Also, do gift cards expire?")
    partial_outcome = (await route_message("How do I reset my password? Also, do you sell kayaks?")).outcome

    assert [hit.id for hit in complete_decision.outcome.cited_sources] == ["reset-password", "gift-cards"]
    assert (partial_outcome.action, [hit.id for hit in partial_outcome.cited_sources]) == (
        "handoff",
        ["reset-password"],
    )
    assert "We mail you a link" in partial_outcome.text
    assert "kayaks" in partial_outcome.reason


@pytest.mark.parametrize("text", ["Hi, it's not working", "I have a problem", "Can you help?", "it doesnt work"])
async def test_message_without_topic_gets_clarifying_question(route_message, text):
    assert (await route_message(text)).outcome.action == "clarify"


@pytest.mark.parametrize("text", ["Change the delivery address", "How do I change the delivery address on my account?"])
async def test_near_miss_is_handed_off(route_message, text):
    assert (await route_message(text)).outcome.action == "handoff"


async def test_uncertain_match_hands_off_with_link_and_reason(route_message):
    outcome = (
        await route_message("A pole of my tent snapped in a light breeze. Does the warranty pay for that?")
    ).outcome

    assert outcome.action == "handoff"
    assert "https://help.larkspur.example/tent-care" in [hit.url for hit in outcome.related_sources]
    assert outcome.reason.startswith("“Looking after your tent” may answer this")


async def test_subject_is_checked_for_question_human_request_and_urgency(route_message):
    question_decision = await route_message("Thanks,\nAda", subject="Do gift cards expire?")
    human_request_decision = await route_message("Do gift cards expire?", subject="I want to talk to a person")
    threat_decision = await route_message("Do gift cards expire?", subject="Notice of legal action")

    assert question_decision.sources[0].id == "gift-cards"
    assert [decision.outcome.action for decision in (question_decision, human_request_decision, threat_decision)] == [
        "answer",
        "handoff",
        "handoff",
    ]
    assert threat_decision.outcome.priority == "P1"


async def test_short_subject_needs_explicit_human_request(route_message):
    topic_subjects = ["Hire", "Staff", "Support", "Customer service", "Manager", "Call", "Agent", "招聘", "客服"]
    human_request_subjects = ["Human please", "Speak to someone", "Please call me back", "Manager please", "转人工"]
    routes = {
        subject: (await route_message("Can I pay with PayPal?", subject=subject)).route
        for subject in topic_subjects + human_request_subjects
    }

    assert routes == dict.fromkeys(topic_subjects, "faq") | dict.fromkeys(human_request_subjects, "human")


async def test_case_specific_question_is_handed_off(route_message):
    general_decision = await route_message("How long does contract approval take?")
    case_decision = await route_message("Why is my contract still not approved?")

    assert (general_decision.outcome.action, case_decision.outcome.action) == ("answer", "handoff")
    assert case_decision.sources[0].id == "contracts"


async def test_unresolved_issue_is_handed_off_despite_matching_entry(route_message):
    expected_source_ids = {
        "my refund hasn't arrived after 3 weeks": "refund-time",
        "my card hasn't arrived after a month": "card-arrival",
        "How long does contract approval take? Mine went in three weeks ago and is still pending.": "contracts",
        "I already used Forgot password and no mail came": "reset-password",
        "I can't sign in to my account even after resetting my password": "reset-password",
        "The reset link doesn't work": "reset-password",
        "I unsubscribed from the newsletter last week but I'm still getting emails": "newsletter",
        "My invoice has the wrong VAT number on it": "invoice",
        "我已经点了忘记密码，但是没收到邮件": "密码",
    }
    decisions = {text: await route_message(text) for text in expected_source_ids}

    assert {text: decision.sources[0].id for text, decision in decisions.items()} == expected_source_ids
    assert [text for text, decision in decisions.items() if decision.outcome.action != "handoff"] == []


@pytest.mark.parametrize(("elapsed_time", "expected"), [("2 days", False), ("a month", True)])
def test_elapsed_time_beyond_stated_period_needs_individual_answer(elapsed_time, expected):
    answer, phrasings = "Cards take up to ten days.", ["My card hasn't arrived yet"]
    assert needs_individual_answer(f"my card hasn't arrived after {elapsed_time}", answer, phrasings) is expected


async def test_first_person_question_gets_matching_entry(route_message):
    texts = [
        "my card hasn't arrived yet",
        "I ordered a card and it still hasn't come",
        "I can't sign in",
        "My password doesn't work, how do I reset it?",
        "I was given a gift card 6 months ago and haven't had a chance to use it. Do gift cards expire?",
    ]
    assert [text for text in texts if (await route_message(text)).outcome.action != "answer"] == []


async def test_small_talk_does_not_prevent_answer(route_message):
    english_decision = await route_message(
        "We've just got back from the Lakes and the kids loved it. Can I pay with PayPal?"
    )
    chinese_decision = await route_message("你好呀，最近天气真冷，你们也注意保暖。想问一下运费是多少？")

    assert [hit.id for decision in (english_decision, chinese_decision) for hit in decision.outcome.cited_sources] == [
        "payment-methods",
        "运费",
    ]


async def test_urgent_unreferenced_attachment_takes_precedence_over_faq(route_message):
    letter = ParsedAttachment("letter.txt", "Dear Sirs,\n\nUnless you pay within 14 days I will take you to court.")
    manual = ParsedAttachment("manual.txt", "Never use the stove inside a tent. Risk of fire and burns.")
    threat_decision, manual_decision = [
        await route_message("Do gift cards expire?", attachments=(attachment,)) for attachment in (letter, manual)
    ]

    assert (threat_decision.outcome.action, threat_decision.outcome.category) == ("handoff", "legal")
    assert manual_decision.outcome.action == "answer"


async def test_only_answered_question_counts_as_repeated(route_message):
    question = "Do gift cards expire?"
    question_turn, other_turn, reply_turn = (
        ConversationTurn("user", question),
        ConversationTurn("user", "Can I pay with PayPal?"),
        ConversationTurn("assistant", "Yes."),
    )
    unanswered_decision, repeated_decision = [
        await route_message(question, history=history, previous_decisions=(("faq", "answer"),))
        for history in ((other_turn, reply_turn, question_turn), (question_turn, reply_turn, other_turn))
    ]

    assert unanswered_decision.outcome.action == "answer"
    assert repeated_decision.outcome.reason == "The requester repeated a question."


async def test_thanks_with_plan_gets_no_reply_unless_task_is_pending(route_message):
    text = "Thanks, I'll send it back"
    closing_decision, task_decision = (
        await route_message(text),
        await route_message(text, previous_decisions=(("task", "clarify"),)),
    )

    assert not closing_decision.outcome.needs_reply
    assert task_decision.route == "task"


async def test_chinese_works_without_configuration(route_message):
    answer_decision, greeting_decision = await route_message("请问你们的营业时间是几点？"), await route_message("你好")

    assert "周一至周五" in answer_decision.outcome.text
    assert "您好" in greeting_decision.outcome.text


async def test_oversized_message_is_handed_off_without_search(route_message):
    decision = await route_message("word " * 30_000)

    assert "100,000 characters" in decision.outcome.reason
    assert [step.kind for step in decision.steps] == ["rule"]


async def test_ambiguous_question_is_resolved_by_option_number(route_message):
    question = "How do I close my account?"
    first_decision = await route_message(question)
    conversation_fields = {
        "history": (ConversationTurn("user", question), ConversationTurn("assistant", first_decision.outcome.text)),
        "previous_decisions": (("faq", "clarify"),),
    }
    selection_decision, ambiguous_decision = (
        await route_message("The second one", **conversation_fields),
        await route_message(question, **conversation_fields),
    )

    assert first_decision.outcome.action == "clarify"
    assert f"2. {selection_decision.outcome.cited_sources[0].title}" in first_decision.outcome.text
    assert ambiguous_decision.outcome.action == "handoff"
