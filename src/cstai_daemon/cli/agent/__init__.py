"""What agents see: the tools and the guide, which the DSH adapter reads too, and the MCP server."""
