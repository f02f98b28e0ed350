"""The HTTP API. A route parses its request, calls one service and returns."""
