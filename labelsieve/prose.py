"""Puts several things in one sentence."""

from collections.abc import Sequence


def join_phrases(phrases: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c". Empty where there are none."""
    return f" {conjunction} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
