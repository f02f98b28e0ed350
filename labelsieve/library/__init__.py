"""labelsieve from Python, with no server."""
