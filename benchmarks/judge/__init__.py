"""Errors removed with a second opinion. Run `python -m benchmarks.judge --help`."""
