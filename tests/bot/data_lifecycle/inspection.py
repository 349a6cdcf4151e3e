"""Searches an installation's tables and files, and runs CLI commands in the test process."""

import asyncio
import json
import os
import re

from sqlalchemy import select
from sqlmodel import select as select_rows
from typer.testing import CliRunner

from bot.cli.app import app
from bot.db.models import metadata
from bot.db.models.inbox import ChannelCursor


def dump_tables(database):
    with database.open_read_session() as session:
        return {
            name: session.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def dump_comparable_tables(database):
    """Return every table's rows, without the changes that a restore is expected to make."""
    tables = dump_tables(database)
    tables["conversation"] = [row._asdict() | {"wake_at": None} for row in tables["conversation"]]
    tables["audit"] = [row for row in tables["audit"] if "restored the backup" not in row.action]
    return tables | {"cluster_node": []}


def search_tables(database, pattern):
    """Return the first match of `pattern` in each table, with its surrounding text for failure messages."""
    context_pattern = re.compile(f".{{0,60}}(?:{pattern}).{{0,60}}", re.I)
    table_texts = {name: repr(list(map(tuple, rows))) for name, rows in dump_tables(database).items()}
    return {
        name: context_pattern.search(text)[0] for name, text in table_texts.items() if re.search(pattern, text, re.I)
    }


async def search_files(directory, pattern):
    """Return the files that match `pattern`. Use grep, since closing a database file drops this process's locks."""
    grep = await asyncio.create_subprocess_exec(
        "grep", "-rilaE", pattern, directory, stdout=asyncio.subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}
    )
    output, _ = await grep.communicate()
    assert grep.returncode in (0, 1)
    return output.decode().split()


async def run_cli(*arguments, **environment):
    """Run a command that must succeed, and return its result. A UserError propagates."""
    result = await asyncio.to_thread(
        CliRunner().invoke, app, list(map(str, arguments)), env=environment, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result


def renumber_mailbox(session):
    """Change the stored UIDVALIDITY, as if the mail server had been rebuilt, so that recent emails are read again."""
    for row in session.exec(select_rows(ChannelCursor)).all():
        if "validity" in row.position:
            row.position = json.dumps(json.loads(row.position) | {"validity": 1})
