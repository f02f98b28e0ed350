"""Rows that hold no real text."""

import re
from collections.abc import Iterator

from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows

_PLACEHOLDER = re.compile(
    r"\W*(n/?a|null|nan|undefined|tbd|todo|deleted|removed|(test\W*)+|lorem ipsum\b.*)\W*"
    r"|#(ref|value|name|num|null|div/0)[!?]",
    re.IGNORECASE | re.DOTALL,
)


def find_junk(rows: Rows) -> Iterator[FoundIssue]:
    for row, texts in enumerate(rows.examples.texts):
        if any(map(_PLACEHOLDER.fullmatch, texts)):
            yield FoundIssue(row, "junk", 1, "The text is a placeholder.")
