"""Skips a test whose outside part is missing. In CI, where all must be there, it fails instead."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason} CI must provide it.")
    pytest.skip(reason, allow_module_level=True)


def shared(*parts):
    """A path under the `shared` folder beside the checkout."""
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        reason = f"../shared/{'/'.join(parts)} is not there."
        # The folder is not ours to publish, so a hosted runner has to say that it does without.
        if os.environ.get("TEST_WITHOUT_SHARED"):
            pytest.skip(reason, allow_module_level=True)
        missing(reason)
    return path
