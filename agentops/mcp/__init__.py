"""The MCP server, on the official SDK. It needs the `mcp` extra."""
