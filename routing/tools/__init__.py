"""Tool definitions (Python, HTTP, MCP), permissions and execution."""
