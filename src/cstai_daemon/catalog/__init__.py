"""`universe_api_search`: an offline search over a catalog of public APIs."""
