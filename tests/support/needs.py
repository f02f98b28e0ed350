"""Skips a test whose outside part is missing. In CI, where all must be there, it fails instead."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason} CI must provide it.")
    pytest.skip(reason)


def shared(*parts):
    """A path under the `shared` folder beside the checkout."""
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        missing(f"../shared/{'/'.join(parts)} is not there.")
    return path
