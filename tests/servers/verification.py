"""Scripted verifier responses, for `script_schema` with "Verification" or "TaskVerification"."""

import json

from tests.servers.models import build_completion


def read_verifier_input(request):
    content = next(message["content"] for message in request["messages"] if message["role"] == "user")
    return json.loads(content if isinstance(content, str) else content[0]["text"])


def reject_drafts(substring="", explanation="The evidence does not support the draft."):
    """Build a response that rejects each draft with `substring` in its text, and approves the others."""
    return lambda request: _build_verdicts(request, lambda text: explanation if substring in text else "")


def approve_drafts(request):
    """Respond with an approval of every draft: `script_schema("Verification", approve_drafts)`."""
    return _build_verdicts(request, lambda text: "")


def approve_task_reply(request):
    """Respond with no claim and no error, citing every passage. A final question counts as waiting for a reply."""
    return build_task_verdict()(request)


def build_task_verdict(*claims, **fields):
    """Build a response that reports `claims`. `fields` override those of an approval."""

    def build_response(request):
        data = read_verifier_input(request)
        is_waiting = data["reply"].endswith(("?", "？")) and not data["reply"].lower().endswith("anything else?")
        passages = [passage["id"] for passage in data.get("passages", ())]
        return build_completion(
            {"claims": claims, "fault": "", "supported": True, "waits": is_waiting, "passages": passages} | fields
        )

    return build_response


def build_claim(call=None, *ids, kind="action", value=""):
    return {"text": "the claim", "kind": kind, "call": call, "ids": list(ids), "value": value}


def _build_verdicts(request, find_error):
    errors = {draft["id"]: find_error(draft["draft"]) for draft in read_verifier_input(request)["drafts"]}
    return build_completion(
        {"verdicts": [{"id": draft_id, "fault": error, "supported": not error} for draft_id, error in errors.items()]}
    )
