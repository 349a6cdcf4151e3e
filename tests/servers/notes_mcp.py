"""A real MCP server. Run as a script, it serves stdio."""

import os

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations


def create_notes_server():
    server, notes = MCPServer("notes", log_level="CRITICAL"), {}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def list_notes(owner: str) -> list[str]:
        """List a person's notes."""
        return notes.get(owner, [])

    @server.tool()
    def add_note(owner: str, text: str) -> str:
        """Add a note."""
        if text == "crash":
            os._exit(1)
        if text == "one too many":
            raise ToolError("Quota exceeded")
        notes.setdefault(owner, []).append(text)
        return "Added"

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    def delete_notes() -> str:
        """Remove every note."""
        notes.clear()
        return "Wiped"

    return server


if __name__ == "__main__":
    create_notes_server().run()
