from base64 import b64encode

from bot.db.models.approvals import ToolApproval
from bot.db.models.conversations import Conversation
from tests.bot.pipeline.test_tool_tasks import CANCEL_CALL, read_call_log
from tests.servers.models import build_completion

SORTER_CONFIG = """
[assistants.sorter]
prompt = "Which of {piles} piles does this belong in? {text}"
inputs = { text = {}, piles = { type = "integer", minimum = 2 } }
output_schema = { type = "object", required = ["pile"], properties.pile.enum = ["bills", "other"] }
"""
SORTER_RUNS_PATH, DEFAULT_RUNS_PATH = "/api/assistants/sorter/runs", "/api/assistants/default/runs"
INPUTS = {"text": "See the file.", "piles": 2}


def build_upload(name, content):
    return {"name": name, "content": b64encode(content).decode()}


async def test_assistant_run_accepts_typed_inputs_and_attachment(api, installation):
    installation.models.script_model(
        "strong", build_completion({"pile": "bills"}), build_completion("Is there anything else?")
    )
    await api.start_server(SORTER_CONFIG, models=True)
    client = api.create_client("script", "assistants")

    assistants = (await client.request_json("GET", "/api/assistants"))["assistants"]
    result = await client.request_json(
        "POST", SORTER_RUNS_PATH, {"inputs": INPUTS, "attachments": [build_upload("a.txt", b"Invoice 4471")]}
    )

    assert [assistant["input_schema"]["required"] for assistant in assistants] == [["message"], ["text", "piles"]]
    assert (result["status"], result["output"]) == ("answered", {"pile": "bills"})
    usage = result["usage"]
    assert (usage["model_calls"], usage["tokens"]) == (1, usage["prompt_tokens"] + usage["completion_tokens"])
    assert min(usage["prompt_tokens"], usage["completion_tokens"]) > 0
    assert "Invoice 4471" in str(installation.models.requests)
    assert installation.list_rows(Conversation) == []

    text_result = await client.request_json("POST", DEFAULT_RUNS_PATH, {"inputs": {"message": "Hello"}})
    assert (text_result["text"], text_result["output"]) == ("Is there anything else?", None)


async def test_invalid_run_request_is_rejected_before_model_call(api, installation):
    await api.start_server(SORTER_CONFIG, models=True)
    client = api.create_client("script", "assistants")

    response = await client.send_request("POST", SORTER_RUNS_PATH, {"inputs": INPUTS | {"piles": "two"}})

    assert (response.status, "piles" in response.body["error"]) == (422, True)
    assert await client.request_error("POST", SORTER_RUNS_PATH, {"inputs": INPUTS | {"piles": float("nan")}}) == (
        422,
        "inputs",
    )
    assert await client.request_error("POST", "/api/assistants/nobody/runs", {}) == (404, "name")
    invalid_body = {"inputs": INPUTS, "attachments": [build_upload("a.pdf", b"%PDF-cut short")]}
    assert await client.request_error("POST", SORTER_RUNS_PATH, invalid_body) == (422, "attachments.0")
    assert installation.models.requests == []


async def test_assistant_run_never_executes_permitted_write(api, installation, booking_config):
    installation.models.script_model("strong", CANCEL_CALL)
    await api.start_server(f'{booking_config}[[permissions]]\ntools = ["*_booking"]\neffect = "allow"', models=True)

    result = await api.create_client("script", "assistants").request_json(
        "POST", DEFAULT_RUNS_PATH, {"inputs": {"message": "Cancel my booking 7"}}
    )

    assert (result["status"], result["text"]) == ("needs_write", "")
    assert read_call_log(installation) == installation.list_rows(ToolApproval) == []


async def test_model_failure_details_are_limited_to_team_role(api, installation):
    installation.models.script_model("strong", 400)
    await api.start_server(models=True)

    customer_result, team_result = [
        await api.create_client(role, "assistants", role=role).request_json(
            "POST", DEFAULT_RUNS_PATH, {"inputs": {"message": "Hello"}}
        )
        for role in ("customer", "team")
    ]

    assert customer_result["status"] == team_result["status"] == "failed"
    assert ("400" in customer_result["reason"], "400" in team_result["reason"]) == (False, True)


async def test_missing_strong_model_error_names_setting(api):
    await api.start_server()

    response = await api.create_client("script", "assistants").send_request(
        "POST", DEFAULT_RUNS_PATH, {"inputs": {"message": "Hello"}}
    )

    assert (response.status, "DESKHAND_STRONG_MODEL" in response.body["error"]) == (409, True)
