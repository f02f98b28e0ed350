"""Writes the formats that are read by lines, and have no place for more columns."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from labelsieve.errors import InputError
from labelsieve.files.cells import listed
from labelsieve.files.export.edits import Editor
from labelsieve.files.readers.text import read_lines
from labelsieve.files.writers.delimited import in_own_encoding


def own_lines(editor: Editor) -> Iterator[bytes]:
    reading, layout = editor.table.reading, editor.table.reader.layout
    if reading.format == "rasa":
        lines = _rasa_lines(editor)
    else:
        lines = (edit.record.text for edit in editor.edits())
    ended = (line + layout.newline for line in lines)
    return in_own_encoding(chain(["\ufeff" * layout.bom], ended), reading)


def _rasa_lines(editor: Editor) -> Iterator[str]:
    """An example with a new intent moves to the end of that intent's examples."""
    reader = editor.table.reader
    intents = {example.number: example[0] for example in reader.records()}
    last_lines = {intent: number for number, intent in intents.items()}
    copies: dict[int, int] = defaultdict(int)
    moved: dict[str, list[str]] = defaultdict(list)
    for example in (edit.record for edit in editor.edits()):
        if example[0] == intents[example.number]:
            copies[example.number] += 1
        else:
            moved[example[0]].append(example.line.lstrip(" "))
    if unknown := [intent for intent in moved if intent not in last_lines]:
        raise InputError(
            "format_cannot_hold",
            f"The file has no examples of the intent {listed(unknown)} to put another beside. "
            "Ask for another format, such as csv.",
        )
    arrivals = {last_lines[intent]: lines for intent, lines in moved.items()}
    for number, line in read_lines(reader, None):
        yield from [line] * (copies.get(number, 0) if number in intents else 1)
        indent = line.removesuffix(line.lstrip(" "))
        yield from (indent + arrival for arrival in arrivals.get(number, ()))
