"""JSON tables that are not a list of objects: by column, by key, or as lists of cells.

pandas writes the first of these by default. They cannot be streamed, so they are held whole.
"""

from labelsieve.errors import InputError, LimitError
from labelsieve.files.cells import Cell, text_of
from labelsieve.files.names import unique_names
from labelsieve.files.readers.base import Record
from labelsieve.files.readers.header import HEAD_ROWS, default_headings, find_header
from labelsieve.files.readers.json_scanner import JsonScanner
from labelsieve.schemas.tables import Reading

_LARGEST = 64 << 20
_MOST_VALUES = 5_000_000
_ADVICE = (
    'Save it as a list of objects, one for each row. In pandas that is to_json(orient="records").'
)


def load_records(scanner: JsonScanner, header: bool | None) -> tuple[list[Record], bool | None]:
    """Also says whether a first row named the columns, where that had to be settled."""
    loader = _BoundedLoader(scanner)
    if scanner.peek() == "{":
        return _from_object({key: loader.member() for key in scanner.members()}), None
    rows = loader.member()
    if scanner.peek() or not all(isinstance(row, list) for row in rows):
        raise _not_a_table()
    header = find_header(rows[:HEAD_ROWS], Reading(header=header, skip_rows=0)).present
    if header:
        return _from_lists(rows[0], rows[1:]), header
    return _from_lists(default_headings(max(map(len, rows))), rows), header


class _BoundedLoader:
    def __init__(self, scanner: JsonScanner) -> None:
        self._scanner = scanner
        self._values = 0

    def member(self) -> Cell:
        scanner = self._scanner
        if scanner.peek() == "[":
            return [self._counted(item) for item in scanner.items()]
        if scanner.peek() == "{":
            return {key: self._counted(scanner.value()) for key in scanner.members()}
        return self._counted(scanner.value())

    def _counted(self, value: Cell) -> Cell:
        text = self._scanner.text
        self._values += 1 + text.count("{") + text.count("[")
        if self._scanner.offset > _LARGEST or self._values > _MOST_VALUES:
            raise LimitError(
                "file_too_large",
                f"JSON laid out like this is read only up to {_LARGEST >> 20} MiB and "
                f"{_MOST_VALUES:,} values. {_ADVICE}",
            )
        return value


def _from_object(table: dict[str, Cell]) -> list[Record]:
    members = list(table.values())
    if table.keys() - {"index"} == {"columns", "data"} and _all(list, members):
        if not _all(list, table["data"]):
            raise _not_a_table()
        return _keyed(table.get("index", []), _from_lists(table["columns"], table["data"]))
    if _all(list, members) and len(set(map(len, members))) == 1:
        return [dict(zip(table, cells, strict=True)) for cells in zip(*members, strict=True)]
    if not _all(dict, members):
        raise _not_a_table()
    keys = list(dict.fromkeys(key for member in members for key in member))
    if len(keys) < len(members):  # A table has more rows than columns.
        return _keyed(list(table), members)
    records: dict[str, Record] = {key: {} for key in keys}
    for name, column in table.items():
        for key, cell in column.items():
            records[key][name] = cell
    return _keyed(keys, list(records.values()))


def _from_lists(headings: list[Cell], rows: list[list[Cell]]) -> list[Record]:
    names = unique_names([text_of(heading) for heading in headings])
    for number, row in enumerate(rows):
        if len(row) > len(names):
            raise InputError(
                "too_many_cells",
                f"Row {number} (counting from 0) has {len(row)} cells but there are {len(names)} "
                "columns. Mend that row.",
            )
    return [dict(zip(names, row, strict=False)) for row in rows]


def _keyed(keys: list[Cell], records: list[Record]) -> list[Record]:
    """Keys that do more than count the rows become a column."""
    if all(text_of(key) == str(number) for number, key in enumerate(keys)):
        return records
    if len(keys) != len(records):
        raise _not_a_table()
    name = "index"
    while any(name in record for record in records):
        name += "_"
    return [{name: key} | record for key, record in zip(keys, records, strict=True)]


def _all(kind: type, values: list[Cell]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _not_a_table() -> InputError:
    return InputError("not_a_table", f"The JSON in this file is not a table. {_ADVICE}")
