import asyncio
import json
from pathlib import Path
from unicodedata import normalize

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.db.models.records import Record
from bot.errors import UserError
from tests.bot.records.invoices import (
    EXTRACTED_INVOICE,
    INVOICE_FIELDS,
    INVOICE_TEXT,
    RECORD_TYPES_CONFIG,
    build_invoice_email,
    get_extraction_requests,
    script_extraction,
)

CALL_TRANSCRIPT = "WEBVTT\n\n00:00.000 --> 00:04.000\n<v Maya>I will send the quote to Zoë.\n"


@pytest.fixture
def run_records_cli(installation):
    (installation.home / "deskhand.toml").write_text(RECORD_TYPES_CONFIG)

    async def run_records_cli(*arguments, **environment):
        result = await asyncio.to_thread(
            CliRunner(env=installation.build_environment(models=True, **environment)).invoke,
            app,
            ["records", *map(str, arguments)],
            catch_exceptions=False,
        )
        return [json.loads(line) for line in result.stdout.splitlines()], result.stderr

    return run_records_cli


async def test_email_file_is_filed_after_confirmation_then_listed_and_exported(installation, run_records_cli, tmp_path):
    script_extraction(installation, [EXTRACTED_INVOICE])
    email = build_invoice_email("See the file.")
    email.add_attachment(INVOICE_TEXT, filename="bill.txt")
    (email_path := tmp_path / "bill.eml").write_bytes(email.as_bytes())

    [proposed_record], stderr = await run_records_cli("extract", "invoice", email_path, "--json")
    assert (proposed_record["state"], installation.list_rows(Record)) == ("proposed", [])
    assert "--yes" in stderr

    [record], _ = await run_records_cli(
        "extract", "invoice", email_path, "--json", "--yes", "--customer", "Acme Holdings"
    )
    assert (record["state"], record["fields"], record["source"]) == ("filed", INVOICE_FIELDS, "bill.txt")
    assert await run_records_cli("extract", "invoice", email_path, "--yes") == ([], "Already filed as record 1.\n")
    assert (await run_records_cli("list", "--json", "--customer", "holdings"))[0] == [record]
    assert (await run_records_cli("list", "--json", "--project", "Borealis"))[0] == []

    await run_records_cli("export", export_path := tmp_path / "out.csv")
    assert '"Acme Holdings","Apollo","INV-1042",1250.5' in export_path.read_text()
    with pytest.raises(UserError, match="path of a new file"):
        await run_records_cli("export", export_path)


async def test_example_invoice_is_filed_without_review(installation, run_records_cli):
    example = Path(__file__).parents[3] / "examples/invoices"
    extracted_record = {"number": "2027/0042", "amount": 1249.5, "currency": "EUR", "customer": "Müller Shelving GmbH"}
    script_extraction(installation, [extracted_record | {"project": "Warehouse"}])
    config = str(example / "deskhand.toml")

    [record], _ = await run_records_cli(
        "extract", "invoice", example / "february.txt", "--yes", "--json", DESKHAND_CONFIG=config
    )

    assert (record["state"], record["doubts"]) == ("filed", [])


async def test_reencoded_transcript_is_detected_as_duplicate(installation, run_records_cli, tmp_path):
    script_extraction(installation, [{"what": "Send the quote"}], [{"what": "Send Zoë a quote"}])
    (original_path := tmp_path / "call.vtt").write_text(CALL_TRANSCRIPT)
    (copy_path := tmp_path / "Copy.TXT").write_bytes(
        normalize("NFD", CALL_TRANSCRIPT).replace("\n", "\r\n").encode("utf-16")
    )

    await run_records_cli("extract", "action", original_path, "--yes", "--json")
    _, stderr = await run_records_cli("extract", "action", copy_path, "--yes")

    assert "already extracted into records 1" in stderr
    assert len(installation.list_rows(Record)) == len(get_extraction_requests(installation)) == 1


@pytest.mark.parametrize(
    ("type_name", "name", "content", "expected_error"),
    [
        ("bill", "a.txt", b"text", "no record type 'bill'.*invoice, action"),
        ("invoice", "a.txt", None, "No such file"),
        ("invoice", "a.txt", b" \n", "has no text"),
        ("invoice", "a.png", b"\x89PNG", "only text, HTML, PDF and DOCX"),
        ("invoice", "a.txt", b"word " * 30_000, "limit of 80,000 characters"),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_unusable_file_is_rejected_with_cause(
    installation, run_records_cli, tmp_path, type_name, name, content, expected_error
):
    if content is not None:
        (tmp_path / name).write_bytes(content)

    with pytest.raises(UserError, match=expected_error):
        await run_records_cli("extract", type_name, tmp_path / name, "--yes")
    assert installation.models.requests == []
