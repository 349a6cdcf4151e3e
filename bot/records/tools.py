"""Builds the built-in tools that are enabled when record types are configured."""

from datetime import UTC

from sqlalchemy import ColumnElement

from bot.config.loader import Config
from bot.db.database import Database
from bot.records import access
from bot.records.filing_tool import FileRecordsTool
from bot.records.search_tools import ReadConversationTool, SearchConversationsTool
from routing.tools.tool import Tool, ToolInvocation


def build_record_tools(config: Config, database: Database) -> list[Tool]:
    def build_access_filter(call: ToolInvocation) -> ColumnElement[bool]:
        return access.build_other_conversations_filter(
            call.caller, config.roles[call.caller.role], any_record=call.can_access_all_records
        )

    if not config.records:
        return []
    return [
        SearchConversationsTool(
            database, build_access_filter, config.desk.hours.time_zone if config.desk.hours else UTC
        ),
        ReadConversationTool(database, build_access_filter),
        *(
            FileRecordsTool(type_name, record_type, database, build_access_filter)
            for type_name, record_type in config.records.items()
        ),
    ]
