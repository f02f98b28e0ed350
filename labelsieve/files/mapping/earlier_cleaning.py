"""What a cleaned file says of people's decisions, when it is uploaded again."""

from labelsieve.files.cells import Cell, content_of
from labelsieve.files.table import Table
from labelsieve.labels.classes import label_key

_COLUMNS = ("sieve_source", "sieve_given")
_MOST_EDITED_SHARE = 0.1


def rows_decided_earlier(table: Table, label: str | None) -> set[int]:
    """The rows whose label in this column came from a person.

    The file does not name the column that was cleaned. It is the one that repeats `sieve_given`
    where the label was left alone.
    """
    names = (*_COLUMNS, label or "")
    if not (table.reader.layout.version and set(names) <= set(table.columns)):
        return set()
    indexes = [table.index(name) for name in names]
    decided, left_alone, edited = set(), 0, 0
    for row, record in enumerate(table.reader.records()):
        cells = table.cells_of(record)
        source, given, now = (cells[index] for index in indexes)
        if source == "person":
            decided.add(row)
        elif source == "given":
            left_alone += 1
            edited += _key(given) != _key(now)
    return decided if edited <= _MOST_EDITED_SHARE * left_alone else set()


def _key(label: Cell) -> str:
    """In a grid, `sieve_given` has a list of classes as JSON text."""
    return label_key(content_of(label).strip('[]"'))
