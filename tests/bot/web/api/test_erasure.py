from base64 import b64encode

from sqlalchemy import select

from bot.data_lifecycle.cascade_delete import delete_conversations
from bot.db.models import metadata
from tests.bot.installation import ALEX, PASSWORD_QUESTION, UNANSWERABLE_QUESTION, build_email
from tests.bot.pipeline.test_tool_tasks import CANCEL_CALL


def find_tables_containing(installation, text):
    with installation.database.open_read_session() as session:
        return {name for name, table in metadata.tables.items() if text in repr(session.execute(select(table)).all())}


async def test_delete_removes_only_target_conversation_data(api, installation, booking_config):
    installation.models.script_model("strong", CANCEL_CALL)
    await api.start_server(booking_config, slack=True, email=True, models=True)
    client = api.create_client()
    retained_path = await client.start_conversation(PASSWORD_QUESTION)
    file = {"name": "quokka.txt", "content": b64encode(b"quokka").decode()}
    path = await client.start_conversation(
        "Cancel my booking 7", subject="quokka", asker={"id": "quokka@example.org"}, attachments=[file]
    )
    assert (await client.wait_for_replies(path))[0] == "awaiting_approval"
    await client.request_json("POST", f"{path}/messages", {"text": "Let me talk to a person about the quokka."})
    assert (await client.wait_for_replies(path))[0] == "with_team"
    await installation.run_transaction(
        installation.service.handoff_actions.add_agent_reply, 1, ALEX, "About your quokka."
    )
    original_transcript = await client.request_json("GET", retained_path)
    assert find_tables_containing(installation, "quokka") >= {
        "conversation",
        "inbox",
        "inbound_file",
        "message",
        "outbox",
        "run",
        "handoff",
    }

    assert (await client.send_request("DELETE", path)).status == 204

    assert (
        find_tables_containing(installation, "quokka")
        == find_tables_containing(installation, "cancel_booking")
        == set()
    )
    assert find_tables_containing(installation, "erased conversation 2") == {"audit"}
    assert await client.request_json("GET", retained_path) == original_transcript
    assert await client.request_error("DELETE", path) == (404, "id")


async def test_erasing_merge_target_reopens_merged_handoff(installation):
    await installation.start_service(slack=False)
    await installation.send_email(build_email(UNANSWERABLE_QUESTION))
    await installation.send_email(build_email("I want to talk to a person.", subject="Another matter"))
    await installation.run_transaction(installation.service.handoff_actions.merge_handoff, 2, ALEX, 1)
    await installation.wait_until_idle()

    assert await installation.run_transaction(delete_conversations, [1, 1, 99]) == 1

    assert [(handoff["id"], handoff["state"]) for handoff in installation.list_handoffs()] == [(2, "open")]
    assert find_tables_containing(installation, "scout") == set()
