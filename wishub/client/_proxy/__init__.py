"""``wishub mcp-proxy``: a relay of MCP messages that holds ``tools/call`` at the gate."""
