import pytest

from bot.db.models.inbox import InboundEvent
from bot.db.models.runs import CachedAnswerRow, Run
from bot.web.console.search import ConversationSearch
from tests.bot.installation import (
    HANDOFF_NOTICE,
    HOURS_ANSWER,
    HOURS_QUESTION,
    PASSWORD_ANSWER,
    PASSWORD_QUESTION,
    TENT_ANSWER,
    TENT_QUESTION,
    UNANSWERABLE_QUESTION,
    WIFI_ANSWER,
    WIFI_QUESTION,
    block_cheap_model,
    wait_until,
)
from tests.servers.interpretations import build_interpretation, quote_first_source, respond_by_keyword, select_source


async def test_mention_and_follow_up_are_answered_once_in_thread(installation):
    await installation.start_service(email=False)
    slack = installation.slack

    thread_ts = await slack.mention_bot(slack.member, slack.public, PASSWORD_QUESTION)
    await slack.redeliver_events(slack.public, thread_ts)
    await installation.wait_until_idle()
    await slack.post_message(slack.member, slack.public, HOURS_QUESTION, thread_ts=thread_ts)
    await installation.wait_until_idle()

    first_post, second_post = slack.posts
    assert (first_post.thread_ts, second_post.thread_ts) == (thread_ts, thread_ts)
    assert PASSWORD_ANSWER in first_post.text
    assert "This is an automatic reply" in first_post.text
    assert HOURS_ANSWER in second_post.text


async def test_audience_depends_on_reply_readers(installation):
    await installation.start_service(email=False)
    slack = installation.slack

    await slack.post_message(slack.guest, slack.get_dm_channel(slack.guest), WIFI_QUESTION)
    await slack.post_message(slack.external_user, slack.get_dm_channel(slack.external_user), WIFI_QUESTION)
    await slack.mention_bot(slack.member, slack.shared, WIFI_QUESTION)
    await slack.mention_bot(slack.member, slack.public, WIFI_QUESTION)
    await slack.post_message(slack.member, slack.get_dm_channel(slack.member), WIFI_QUESTION)
    await installation.wait_until_idle()

    answered_channel_ids = {post.channel for post in slack.posts if WIFI_ANSWER in post.text}
    assert answered_channel_ids == {slack.public.id, slack.get_dm_channel(slack.member).id}


async def test_team_history_is_excluded_from_context_after_guest_joins(installation):
    installation.models.script_model("cheap", quote_first_source)
    await installation.start_service(email=False, models=True)
    slack = installation.slack
    thread_ts = await slack.mention_bot(slack.member, slack.public, WIFI_QUESTION)
    await installation.wait_until_idle()

    await slack.join_channel(slack.guest, slack.public)
    await slack.mention_bot(slack.guest, slack.public, TENT_QUESTION, thread_ts=thread_ts)
    await installation.wait_until_idle()

    assert len(installation.models.get_schema_requests("Interpretation")) == 1
    assert WIFI_ANSWER not in str(installation.models.requests)


async def test_unaddressed_messages_are_ignored_until_bot_is_mentioned(installation):
    await installation.start_service(email=False)
    slack = installation.slack
    await slack.post_message(slack.member, slack.public, PASSWORD_QUESTION)
    assert installation.list_rows(InboundEvent) == []

    thread_ts = await slack.mention_bot(slack.member, slack.public, PASSWORD_QUESTION)
    await installation.wait_until_idle()
    await slack.post_message(slack.agent, slack.public, "Did you try the other browser?", thread_ts=thread_ts)
    late_ts = await slack.post_message(slack.member, slack.public, HOURS_QUESTION, thread_ts=thread_ts)
    await slack.post_message(
        slack.add_user("Other Bot", "bot"), slack.public, f"{slack.bot.mention} {TENT_QUESTION}", thread_ts=thread_ts
    )
    await installation.wait_until_idle()
    assert len(slack.posts) == 1

    await slack.edit_message(slack.public, late_ts, f"{slack.bot.mention} {HOURS_QUESTION}")
    await installation.wait_until_idle()
    assert HOURS_ANSWER in slack.posts[1].text


async def test_mention_in_thread_answers_earlier_question(installation):
    await installation.start_service(email=False)
    slack = installation.slack
    thread_ts = await slack.post_message(slack.member, slack.public, TENT_QUESTION)
    await slack.post_message(slack.agent, slack.public, "No idea, sorry.", thread_ts=thread_ts)

    await slack.mention_bot(slack.agent, slack.public, "can you help?", thread_ts=thread_ts)

    [answer] = await slack.wait_for_posts()
    assert TENT_ANSWER in answer.text


async def test_watched_channel_gets_only_confident_answers(installation):
    slack = installation.slack
    await installation.start_service(f'[slack]\nwatched_channels = ["{slack.public.id}"]', email=False)

    for text in ("Morning all!", UNANSWERABLE_QUESTION, "Can I talk to a human?", HOURS_QUESTION):
        thread_ts = await slack.post_message(slack.member, slack.public, text)
    await installation.wait_until_idle()

    assert [post.thread_ts for post in slack.posts] == [thread_ts]
    assert installation.list_handoffs() == []


async def test_posts_received_before_reply_are_batched(installation, monkeypatch):
    monkeypatch.setattr("bot.pipeline.message_handler.PROGRESS_INDICATOR_DELAY_SECONDS", 0.05)
    combined_response = build_interpretation(
        select_source("tent-care.md", f"{TENT_ANSWER}.", [TENT_ANSWER]), select_source("opening-hours")
    )
    release_event = block_cheap_model(
        installation, respond_by_keyword({HOURS_QUESTION: combined_response}, quote_first_source)
    )
    await installation.start_service(email=False, models=True)
    slack = installation.slack
    thread_ts = await slack.mention_bot(slack.member, slack.public, TENT_QUESTION)
    await wait_until(lambda: slack.reactions)

    await slack.post_message(slack.member, slack.public, f"Also, {HOURS_QUESTION.lower()}", thread_ts=thread_ts)
    release_event.set()
    await installation.wait_until_idle()

    [answer] = slack.posts
    assert TENT_ANSWER in answer.text
    assert HOURS_ANSWER in answer.text
    await wait_until(lambda: not slack.reactions)


async def test_edit_before_reply_changes_answer_and_deletion_cancels_it(installation):
    release_event = block_cheap_model(installation)
    await installation.start_service(email=False, models=True)
    slack = installation.slack
    edited_ts = await slack.mention_bot(slack.member, slack.public, TENT_QUESTION)
    deleted_ts = await slack.mention_bot(slack.member, slack.private, TENT_QUESTION)
    await wait_until(lambda: len(installation.models.requests) == 2)

    await slack.edit_message(slack.public, edited_ts, f"{slack.bot.mention} {HOURS_QUESTION}")
    await slack.delete_message(slack.private, deleted_ts)
    release_event.set()
    await wait_until(lambda: len(installation.list_rows(Run)) == 3)
    await installation.wait_until_idle()

    [answer] = slack.posts
    assert HOURS_ANSWER in answer.text
    search = ConversationSearch(installation.database)
    assert search.find_conversations("teapots") == []
    await slack.edit_message(slack.public, edited_ts, f"{slack.bot.mention} Do you sell teapots?")
    await wait_until(lambda: search.find_conversations("teapots"))


async def test_dm_handoff_applies_only_to_its_topic(installation):
    await installation.start_service(email=False)
    slack, dm = installation.slack, installation.slack.get_dm_channel(installation.slack.member)

    for text in (UNANSWERABLE_QUESTION, "It would be for twelve people.", "hello?", HOURS_QUESTION):
        await slack.post_message(slack.member, dm, text)
        await installation.wait_until_idle()

    notice, answer = slack.list_posts(dm)
    assert HANDOFF_NOTICE in notice.text
    assert HOURS_ANSWER in answer.text
    [card] = installation.list_cards()
    assert "twelve people" in slack.list_posts(thread_ts=card.ts)[0].text

    await slack.post_message(slack.member, dm, PASSWORD_QUESTION, thread_ts=notice.ts)
    await installation.wait_until_idle()
    assert len(slack.list_posts(dm)) == 2


async def test_feedback_buttons_are_requester_only_and_idempotent(installation):
    installation.models.script_model("cheap", quote_first_source)
    await installation.start_service(email=False, models=True)
    slack = installation.slack
    thread_ts = await slack.mention_bot(slack.member, slack.shared, TENT_QUESTION)
    [answer] = await slack.wait_for_posts()
    assert list(answer.buttons) == ["Helpful", "Not helpful", "Get a person"]

    await slack.click_button(slack.external_user, answer, "Get a person")
    await installation.wait_until_idle()
    assert installation.list_handoffs() == []
    assert len(installation.list_rows(CachedAnswerRow)) == 1

    await slack.click_button(slack.member, answer, "Not helpful", delivery_count=2)
    await installation.wait_until_idle()
    assert installation.list_rows(CachedAnswerRow) == []
    _, apology = slack.posts

    await slack.click_button(slack.member, apology, "Get a person")
    await slack.click_button(slack.member, answer, "Get a person")
    await installation.wait_until_idle()
    assert [HANDOFF_NOTICE in post.text for post in slack.list_posts(thread_ts=thread_ts)] == [False, False, True]
    assert len(installation.list_cards()) == 1


@pytest.mark.usefixtures("short_retry_delay")
async def test_lost_response_or_rate_limit_does_not_duplicate_post(installation):
    await installation.start_service(email=False)
    slack = installation.slack

    for inject_failure in (slack.inject_lost_response, slack.inject_rate_limit):
        inject_failure()
        thread_ts = await slack.mention_bot(slack.member, slack.public, PASSWORD_QUESTION)
        await installation.wait_until_idle()
        assert len(slack.list_posts(thread_ts=thread_ts)) == 1

    assert installation.list_handoffs() == []


async def test_message_sent_during_downtime_is_answered_after_restart(installation):
    slack = installation.slack
    await installation.start_service(email=False)
    await slack.mention_bot(slack.member, slack.public, PASSWORD_QUESTION)
    await installation.wait_until_idle()
    await installation.stop_service()

    await slack.mention_bot(slack.member, slack.public, HOURS_QUESTION)
    await installation.start_service(email=False)
    await slack.wait_for_posts(2)
    await installation.wait_until_idle()

    assert [HOURS_ANSWER in post.text for post in slack.posts] == [False, True]


async def test_disconnected_channel_alerts_team(installation, monkeypatch):
    monkeypatch.setattr("bot.pipeline.monitoring.alerts.POLL_INTERVAL_SECONDS", 0.05)
    await installation.start_service()
    monkeypatch.setattr("bot.pipeline.monitoring.alerts.ALERT_DELAY_SECONDS", 0)

    async with installation.slack.simulate_outage():
        alert = await installation.mailbox.wait_for_email()

    assert "not receiving slack" in alert.message["Subject"]


async def test_requester_can_request_agent_in_multi_user_thread(installation):
    await installation.start_service(email=False)
    slack = installation.slack
    thread_ts = await slack.mention_bot(slack.external_user, slack.shared, PASSWORD_QUESTION)

    for user, text in (
        (slack.member, ":+1:"),
        (slack.external_user, HOURS_QUESTION),
        (slack.member, "That page is out of date, I think."),
        (slack.external_user, TENT_QUESTION),
        (slack.external_user, "talk to a person"),
    ):
        await installation.wait_until_idle()
        await slack.post_message(user, slack.shared, text, thread_ts=thread_ts)
    await installation.wait_until_idle()

    _, hours_post, notice = slack.list_posts(thread_ts=thread_ts)
    assert HOURS_ANSWER in hours_post.text
    assert HANDOFF_NOTICE in notice.text
