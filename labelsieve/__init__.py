"""Finds the wrong labels in a text dataset, repairs them, and shows whether that helped."""

__version__ = "0.1.0"
