"""MCP over Streamable HTTP, stateless, with the original FlareMo's seven tools."""
