from bot.handoffs.incidents import set_incident
from tests.bot.installation import ALEX, HOURS_QUESTION, TEAM_ADDRESS, UNANSWERABLE_QUESTION


async def test_card_omits_unconfigured_slack_and_unlikely_matches(installation):
    await installation.start_service(slack=False)
    await installation.send_and_get_reply(UNANSWERABLE_QUESTION)
    await installation.send_and_get_reply(f"{HOURS_QUESTION} I want to talk to a person.", "bo@example.net")

    unmatched_card, matched_card = (" ".join(card.text.split()) for card in installation.list_emails_to(TEAM_ADDRESS))
    assert "Use Reply in the console, or answer from the support mailbox." in unmatched_card
    assert "None is a likely match" in unmatched_card
    assert "None is a likely match" not in matched_card


async def test_incident_clear_reports_whether_incident_existed(installation):
    await installation.run_transaction(set_incident, ALEX, "Checkout is failing", "Checkout is down.")
    assert "is cleared" in (await installation.run_command("incident", "clear"))[2]
    assert "no incident answer to clear" in (await installation.run_command("incident", "clear"))[2]
