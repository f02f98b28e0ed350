"""The names that columns answer to."""

import difflib
from collections.abc import Sequence

from labelsieve.errors import InputError
from labelsieve.files.cells import content_of, listed, printable, quoted

_LONGEST_NAME = 200


def find_column(columns: Sequence[str], name: str) -> str:
    if name in columns:
        return name
    key = name.strip().casefold()
    alike = [column for column in columns if column.casefold() == key]
    if len(alike) == 1:
        return alike[0]
    by_key = {column.casefold(): column for column in columns}
    nested = [other for other in by_key if other.endswith(f".{key}")]
    nearest = nested or difflib.get_close_matches(key[:_LONGEST_NAME], by_key, n=1, cutoff=0.5)
    hint = f" Did you mean {quoted(by_key[nearest[0]])}?" if nearest else ""
    raise InputError(
        "unknown_column",
        f"There is no column {quoted(name)}.{hint} The columns are {listed(columns, 20)}.",
    )


def unique_names(headings: Sequence[str]) -> list[str]:
    wanted = [
        printable(content_of(heading))[:_LONGEST_NAME] or f"column_{number}"
        for number, heading in enumerate(headings, 1)
    ]
    reserved = set(wanted)
    names: dict[str, None] = {}
    for base in wanted:
        name, copy = base, 1
        while name in names or (copy > 1 and name in reserved):
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)
