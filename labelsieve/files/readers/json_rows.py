"""Reads JSON Lines, and JSON that holds a list of objects."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from labelsieve.errors import InputError
from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, json_text, listed, printable, quoted
from labelsieve.files.limits import check_cells, past_limit
from labelsieve.files.readers import label_studio
from labelsieve.files.readers.base import CheckedFile, Record, RowSample
from labelsieve.files.readers.json_scanner import JsonScanner
from labelsieve.files.readers.json_tables import load_records
from labelsieve.files.readers.nested import FieldPaths, NestedReader
from labelsieve.files.readers.text import TextFile, open_text
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Format, Reading
from labelsieve.settings import Limits

_DEEPEST_LIST = 4
_MOST_WRAPPER_KEYS = 1_000

Lists = dict[str, tuple[int, int, int]]
"""By name, how many objects a list has, and where it starts and ends."""


class JsonReader(NestedReader):
    def records(self) -> Iterator[Record]:
        with open_text(self.path, self.reading.encoding, self.layout) as stream:
            yield from self.scan(JsonScanner(stream, None))

    def scan(self, scanner: JsonScanner) -> Iterator[Cell]:
        if self.layout.reshaped:
            records, header = load_records(scanner, self.reading.header)
            self.reading = self.reading.model_copy(update={"header": header})
            yield from records
        elif self.layout.span:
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

    def disown(self, record: Record, column: int, by_model: bool) -> None:
        for control in self.layout.controls:
            if f"annotations.{control[0]}" in self.layout.headings[column : column + 1]:
                label_studio.disown(record, control, by_model)

    def answers(self, record: Record, column: int) -> list[Answer] | None:
        at = column - len(self.layout.paths)
        if not 0 <= at < len(self.layout.controls):
            return None
        return label_studio.answers(record, self.layout.controls[at])

    def add_answer(self, record: Record, column: int, cell: Cell, by_model: bool) -> None:
        control = self.layout.controls[column - len(self.layout.paths)]
        label_studio.add_answer(record, control, cell, by_model)


def check_json(file: TextFile, asked: Reading, hint: Format | None, limits: Limits) -> CheckedFile:
    reader, warnings = _find_rows(file, asked, hint, limits)
    sample, fields, controls = RowSample(limits), FieldPaths(), label_studio.ControlsInUse()
    with open_text(file.path, file.encoding, file.layout) as stream:
        scanner = JsonScanner(stream, limits)
        for record in reader.scan(scanner):
            text = json_text(record) if reader.layout.reshaped else scanner.text
            _check_record(record, text, scanner, limits)
            fields.add(record)
            if len(fields) > limits.max_columns:
                raise past_limit(limits, "max_columns")
            if "annotations" in record:
                controls.add(record)
            sample.add(record, 4 * len(text))
        if len(reader.layout.span) == 1:  # The list is the whole file, and ends here.
            reader.layout.span.append(scanner.offset)
            if scanner.peek():
                raise scanner.invalid("More follows the end of the list")
    layout = reader.layout
    layout.paths, layout.controls = fields.paths(), list(controls.found.values())
    layout.headings = [".".join(path) for path in layout.paths]
    layout.headings += [f"annotations.{name}" for name in controls.found]
    return CheckedFile(reader, sample, warnings + controls.warnings())


def _check_record(record: Cell, text: str, scanner: JsonScanner, limits: Limits) -> None:
    if not isinstance(record, dict):
        raise InputError(
            "not_a_table",
            f"Line {scanner.line} holds {quoted(text)} where a row should be. Each row must be "
            'an object, such as {"text": "…", "label": "…"}.',
        )
    if text.count("{") + text.count("[") > limits.max_json_depth:
        level: list[Cell] = [record]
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


def _find_rows(
    file: TextFile, asked: Reading, hint: Format | None, limits: Limits
) -> tuple[JsonReader, list[Notice]]:
    reading = Reading(format="json", encoding=file.encoding)
    reader = JsonReader(file.path, reading, replace(file.layout))
    wrapper = _Wrapper(limits)
    with open_text(file.path, file.encoding, file.layout) as stream:
        scanner = JsonScanner(stream, limits)
        first, start = scanner.peek(), scanner.offset
        if scanner.take("["):
            if scanner.peek() != "[":
                reader.layout.span = [start]
                return reader, []
        else:
            is_row = first != "{" or hint == "jsonl"
            if not is_row:
                wrapper.scan(scanner)
                is_row = wrapper.has_plain_values and not wrapper.lists()
            if is_row or scanner.peek():
                reader.reading = reading.model_copy(update={"format": "jsonl"})
                return reader, []
    lists = wrapper.lists()
    if not lists:
        reader.layout.reshaped = True
        reader.reading = reading.model_copy(update={"header": asked.header})
        message = "The file is not a list of objects, one for each row. The cleaned file will be."
        return reader, [Notice(code="json_reshaped", message=message)]
    name = max(lists, key=lambda name: lists[name][0]) if asked.sheet is None else asked.sheet
    if name not in lists:
        raise InputError(
            "unknown_sheet",
            f"There is no list {quoted(name)}. Set `sheet` to {listed(list(lists))}.",
        )
    reader.reading = reading.model_copy(update={"sheet": printable(name)})
    reader.layout.span = list(lists[name][1:])
    reader.layout.deep = name not in wrapper.outer
    if len(lists) == 1 or asked.sheet is not None:
        return reader, []
    message = (
        f"The file has the lists {listed(list(lists))}, and {quoted(name)} was read. "
        "To read another, set `sheet`."
    )
    return reader, [Notice(code="sheet_guessed", message=message)]


@dataclass
class _Wrapper:
    """The lists of objects inside an object. One of them may be the rows."""

    limits: Limits
    outer: Lists = field(default_factory=dict)
    inner: Lists = field(default_factory=dict)
    """Those in deeper objects, by dotted names, such as Rasa's `rasa_nlu_data.common_examples`."""
    keys: int = 0
    has_plain_values: bool = False
    """As a row has."""

    def lists(self) -> Lists:
        """A table kept by key or by column has many keys, and short lists in its cells."""
        longest = max((length for length, _, _ in self.inner.values()), default=0)
        rivals = [self.keys, *(length for length, _, _ in self.outer.values())]
        wraps = longest > max(rivals) and self.keys < _MOST_WRAPPER_KEYS
        return self.inner | self.outer if wraps else self.outer

    def scan(self, scanner: JsonScanner, parents: tuple[str, ...] = ()) -> None:
        seen: set[str] = set()
        for key in scanner.members():
            if parents and key in seen:
                raise scanner.repeated(key)
            seen.add(key)
            self.keys += 1
            if len(seen) > self.limits.max_rows + 1:
                raise past_limit(self.limits, "max_columns")
            opens = len(parents) < _DEEPEST_LIST and self.keys < _MOST_WRAPPER_KEYS
            if scanner.peek() == "[" and (opens or not parents):
                self._scan_list(scanner, (*parents, key))
            elif scanner.peek() == "{" and opens:
                self.scan(scanner, (*parents, key))
            elif not isinstance(scanner.value(), dict) and not parents:
                self.has_plain_values = True

    def _scan_list(self, scanner: JsonScanner, path: tuple[str, ...]) -> None:
        start, objects = scanner.offset, 0
        for count, item in enumerate(scanner.items(), 1):
            objects += isinstance(item, dict)
            if count > self.limits.max_rows:
                raise past_limit(self.limits, "max_rows")
        if objects:
            found = self.inner if path[1:] else self.outer
            found[".".join(path)] = (objects, start, scanner.offset)
