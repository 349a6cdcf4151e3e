"""Tests the stored format of version 1. Changing `VERSION_1` requires a database migration."""

import pytest

from routing.decision import WriteResult
from routing.errors import RoutingError
from tests.servers.models import build_completion

VERSION_1 = r"""{"version":1,"caller":{"role":"customer","audience":"public","identity":"ada@example.com"},
"turns":[{"request_text":"Cancel it.","language":"en","model_calls":2,"tokens":900,"rounds":[
{"entries":[{"id":"a","tool":"search_knowledge","arguments":"{}","status":"success","content":"Refunds are quick.",
"hits":[{"key":1,"id":"r.md","title":"Refunds","url":"","audience":"public","is_faq":false,
"passage":{"headings":[],"text":"Refunds are quick."},"score":1.0}]}]},
{"text":"Pending.","entries":[{"id":"b","tool":"cancel_pending_order","arguments":"{\"order_id\": \"#W1000001\"}",
"status":"pending","is_write":true,"write_id":"w1","label":"Cancel order #W1000001"}]}]}]}"""


async def test_version_1_state_resumes_and_ignores_duplicate_result(shop):
    shop.script_responses(build_completion("I have cancelled it."))
    shop.state = shop.task_runner.apply_write_results(VERSION_1, [WriteResult("w1", "success", "cancelled")])
    outcome = await shop.resume_task([WriteResult("w1", "withdrawn", "")])
    assert outcome.text == "Done: Cancel order #W1000001.\n\nI have cancelled it."


async def test_newer_state_version_is_rejected(shop):
    with pytest.raises(RoutingError, match="newer release"):
        shop.task_runner.apply_write_results(VERSION_1.replace('"version":1', '"version":2'), [])
