"""Compares the `auto` detector with cleanlab on the same rows and the same encoder."""
