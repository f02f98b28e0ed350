"""Reads JSON Lines, and JSON that holds a list of objects."""

from collections.abc import Iterator
from dataclasses import replace

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, listed, printable, quoted
from labelsieve.files.limits import check_cells, past_limit
from labelsieve.files.readers import label_studio
from labelsieve.files.readers.base import Checked, Record, Tally
from labelsieve.files.readers.json_scanner import Scanner
from labelsieve.files.readers.nested import NestedReader
from labelsieve.files.readers.text import TextFile, open_text
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

_MOST_NESTED_COLUMNS = 100
"""A field with more is a lookup table, such as word counts, and stays one cell."""


class JsonReader(NestedReader):
    def records(self) -> Iterator[Record]:
        with open_text(self.path, self.reading.encoding, self.layout) as stream:
            yield from self.scan(Scanner(stream, None))

    def scan(self, scanner: Scanner) -> Iterator[Cell]:
        if self.reading.format == "json":
            scanner.skip_to(self.layout.span[0])
            yield from scanner.items()
        else:
            while scanner.peek():
                yield scanner.value()
                scanner.take(",")

    def cells(self, record: Record) -> list[Cell]:
        answers = [label_studio.answer(record, control) for control in self.layout.controls]
        return super().cells(record) + answers

    def put(self, record: Record, column: int, cell: Cell) -> Record:
        if column < len(self.layout.paths):
            return super().put(record, column, cell)
        control = self.layout.controls[column - len(self.layout.paths)]
        label_studio.put_answer(record, control, cell)
        return record


class _Fields:
    """Collects the paths that a file's records use, in the order they are first seen."""

    def __init__(self) -> None:
        self._by_root: dict[str, dict[tuple[str, ...], bool] | None] = {}

    def __len__(self) -> int:
        return len(self._by_root)

    def add(self, record: Record) -> None:
        for key, value in record.items():
            paths = self._by_root.setdefault(key, {})
            if paths is not None:
                _note(paths, (key,), value)
                if len(paths) > _MOST_NESTED_COLUMNS:
                    self._by_root[key] = None

    def paths(self) -> list[list[str]]:
        found = []
        for root, paths in self._by_root.items():
            paths = paths or {(root,): True}
            parents = {path[:end] for path in paths for end in range(1, len(path))}
            found += [list(path) for path, used in paths.items() if used or path not in parents]
        return found


def _note(paths: dict[tuple[str, ...], bool], path: tuple[str, ...], value: Cell) -> None:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            _note(paths, (*path, key), inner)
    elif not paths.get(path):
        paths[path] = value is not None and value != {}


def check_json(file: TextFile, asked: Reading, limits: Limits) -> Checked:
    reader, warnings = _find_rows(file, asked, limits)
    tally, fields, controls = Tally(limits), _Fields(), label_studio.Controls()
    with open_text(file.path, file.encoding, file.layout) as stream:
        scanner = Scanner(stream, limits)
        for record in reader.scan(scanner):
            text = scanner.text
            _check_record(record, text, scanner, limits)
            fields.add(record)
            if len(fields) > limits.max_columns:
                raise past_limit(limits, "max_columns")
            if "annotations" in record:
                controls.add(record)
            tally.add(record, 4 * len(text))
        if reader.reading.format == "json" and reader.reading.sheet is None:
            reader.layout.span.append(scanner.offset)
            if scanner.peek():
                raise scanner.invalid("More follows the end of the list")
    layout = reader.layout
    layout.paths, layout.controls = fields.paths(), list(controls.found.values())
    layout.headings = [".".join(path) for path in layout.paths]
    layout.headings += [f"annotations.{name}" for name in controls.found]
    return Checked(reader, tally, warnings + controls.warnings())


def _check_record(record: Cell, text: str, scanner: Scanner, limits: Limits) -> None:
    if not isinstance(record, dict):
        raise InputError(
            "not_a_table",
            f"Line {scanner.line} holds {quoted(text)} where a row should be. Each row must be "
            'an object, such as {"text": "…", "label": "…"}.',
        )
    if text.count("{") + text.count("[") > limits.max_json_depth:
        level = [record]
        for _ in range(limits.max_json_depth):
            inner = (each.values() if isinstance(each, dict) else each for each in level)
            level = [each for items in inner for each in items if isinstance(each, dict | list)]
        if level:
            raise past_limit(limits, "max_json_depth", f"Line {scanner.line}")
    if len(text) > limits.max_cell_bytes // 4:
        check_cells(_leaves(record), limits, f"Line {scanner.line}")


def _leaves(value: Cell) -> Iterator[Cell]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _leaves(inner)
    else:
        yield value


def _find_rows(file: TextFile, asked: Reading, limits: Limits) -> tuple[JsonReader, list[Notice]]:
    reading = Reading(format="jsonl", encoding=file.encoding)
    reader = JsonReader(file.path, reading, replace(file.layout))
    with open_text(file.path, file.encoding, file.layout) as stream:
        scanner = Scanner(stream, limits)
        if scanner.peek() == "[":
            reader.reading = reading.model_copy(update={"format": "json"})
            reader.layout.span = [scanner.offset]
            return reader, []
        if asked.format == "jsonl" or scanner.peek() != "{":
            return reader, []
        lists = _lists_of_objects(scanner, limits)
        if scanner.peek():
            return reader, []
    if not lists:
        raise InputError(
            "not_a_table",
            "The file is one JSON object with no list of rows in it. Save it as a list of "
            'objects, one for each row. In pandas that is to_json(orient="records").',
        )
    name = max(lists, key=lambda name: lists[name][0]) if asked.sheet is None else asked.sheet
    if name not in lists:
        raise InputError(
            "unknown_sheet",
            f"There is no list {quoted(name)}. Set `sheet` to {listed(list(lists))}.",
        )
    reader.reading = reading.model_copy(update={"format": "json", "sheet": printable(name)})
    reader.layout.span = list(lists[name][1:])
    if len(lists) == 1 or asked.sheet is not None:
        return reader, []
    message = (
        f"The file has the lists {listed(list(lists))}, and {quoted(name)} was read. "
        "To read another, set `sheet`."
    )
    return reader, [Notice(code="sheet_guessed", message=message)]


def _lists_of_objects(scanner: Scanner, limits: Limits) -> dict[str, tuple[int, int, int]]:
    """The length, start and end of each such list in the object that comes next."""
    lists = {}
    for number, key in enumerate(scanner.keys()):
        if number > limits.max_rows:
            raise past_limit(limits, "max_columns")
        if scanner.peek() != "[":
            scanner.value()
            continue
        start, objects = scanner.offset, 0
        for count, item in enumerate(scanner.items(), 1):
            objects += isinstance(item, dict)
            if count > limits.max_rows:
                raise past_limit(limits, "max_rows")
        if objects:
            lists[key] = (objects, start, scanner.offset)
    return lists
