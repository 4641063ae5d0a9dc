"""The `cstai` command and the MCP front end."""
