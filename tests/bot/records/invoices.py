"""Shared test data and functions for records: two record types, an invoice email and polling functions."""

from bot.db.models.approvals import ToolApproval
from bot.db.models.records import Record
from tests.bot.installation import build_email, wait_until
from tests.servers.interpretations import build_interpretation, respond_by_keyword
from tests.servers.models import build_completion

SUPPLIER_ADDRESS = "billing@acme.example"
RECORD_TYPES_CONFIG = """
[records.invoice]
description = "A supplier's invoice."
projects = ["Apollo", "Borealis"]
fields.number = { identifier = true, pattern = "INV-[0-9]+" }
fields.amount = { type = "number", minimum = 0 }
fields.currency = { enum = ["EUR", "USD"] }
fields.due = { type = "date", required = false }

[records.action]
fields.what = {}
fields.done = { type = "boolean", required = false }
"""
EXTRACT_RULE_CONFIG = '[triage.rules.bills]\nwhen.keywords = ["invoice"]\nextract = ["invoice"]\n'
ALLOW_FILING_CONFIG = '[[permissions]]\ntools = ["file_*"]\neffect = "allow"\n'
INVOICE_FIELDS = {"number": "INV-1042", "amount": 1250.5, "currency": "EUR", "due": "2027-02-01"}
EXTRACTED_INVOICE = INVOICE_FIELDS | {"customer": "Acme", "project": "Apollo"}
INVOICE_TEXT = "Invoice INV-1042 for the Apollo project comes to EUR 1,250.50, due on 1 February 2027."


def build_lead_role_config(installation, **settings):
    extra_lines = "".join(f"{name} = {value}\n" for name, value in settings.items())
    return f'[roles.lead]\nmembers = ["{installation.slack.agent.id}"]\napproves = true\nrecords = "all"\n{extra_lines}'


def build_invoice_email(text=INVOICE_TEXT, sender=SUPPLIER_ADDRESS, subject="Our invoice", **headers):
    return build_email(text, sender, subject, **headers)


def script_extraction(installation, *outputs):
    """Return `outputs` in order for extraction requests, repeating the last. Other strong-model requests fail."""
    outputs = list(outputs)

    def respond_to_request(request):
        if "Extract every" not in request["messages"][0]["content"]:
            return 400
        output = outputs.pop(0) if len(outputs) > 1 else outputs[0]
        return build_completion({"records": output}) if isinstance(output, list) else output

    installation.models.script_model("strong", respond_to_request)
    installation.models.script_model("cheap", respond_by_keyword({"exploded": build_interpretation(urgency="injury")}))


def get_extraction_requests(installation):
    return [request for request in installation.models.requests if "Extract every" in request["messages"][0]["content"]]


async def wait_for_approval_card(installation, count=1):
    def get_approval_cards():
        return [card for card in installation.list_cards() if "Approval" in card.text][count - 1 :]

    return (await wait_until(get_approval_cards))[0]


async def wait_for_filed_records(installation, count=1):
    await wait_until(
        lambda: sum(approval.result is not None for approval in installation.list_rows(ToolApproval)) >= count
    )
    await installation.wait_until_idle()
    return sorted(installation.list_rows(Record), key=lambda record: record.id)
