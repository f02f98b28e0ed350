"""Rasa's YAML training data, where the examples of an intent are the lines of one block.

    nlu:
    - intent: billing
      examples: |
        - I was charged [twice](count)

It is read by lines, because a YAML library would not give its comments and layout back. Rasa's
JSON needs nothing special.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, quoted, text_of
from labelsieve.files.readers.base import CheckedFile, Reader, Record, RowSample
from labelsieve.files.readers.text import TextFile, read_lines
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

_NLU = re.compile(r"^nlu:[ \t]*(#.*)?\r?$", re.MULTILINE)
_INTENT = re.compile(r"""^ *- +intent: *["']?([^"'#\r\n]*)""", re.MULTILINE)
_ITEM = re.compile(r" *- +\w+:")
_EXAMPLES = re.compile(r" *examples: *(\|?)")
_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]*\}\])")


class Example(list[Cell]):
    """An intent and a text, with the line that they came from."""

    def __init__(self, intent: str, line: str, number: int) -> None:
        super().__init__([intent, _ENTITY.sub(r"\1", line.strip()[1:].strip())])
        self.line, self.number = line, number


class RasaReader(Reader):
    def records(self, limits: Limits | None = None) -> Iterator[Example]:
        in_nlu, intent = False, ""
        block: int | None = None
        """The indent of the key whose block of text is being read."""
        for number, line in read_lines(self, limits):
            content, indent = line.strip(), len(line) - len(line.lstrip(" "))
            if not content:
                continue
            if block is not None and indent > block:
                if intent and content.startswith("-"):
                    yield Example(intent, line, number)
                continue
            block = None
            if indent == 0 and content[0] not in "-#":
                in_nlu, intent = bool(_NLU.match(line)), ""
            elif in_nlu and _ITEM.match(line):
                intent = found[1].strip() if (found := _INTENT.match(line)) else ""
            elif examples := _EXAMPLES.match(line):
                if intent and not examples[1]:
                    raise _not_a_block(number)
                block = indent

    def put(self, record: Record, column: int, cell: Cell) -> Record:
        if column:
            raise InputError(
                "format_cannot_hold",
                f"Rasa has no place for the label {quoted(text_of(cell))} but the intent. Set "
                "`label` to intent.",
            )
        return Example(text_of(cell), record.line, record.number)


def is_rasa(head: str) -> bool:
    return bool(_NLU.search(head) and _INTENT.search(head))


def check_rasa(file: TextFile, limits: Limits) -> CheckedFile:
    reading = Reading(format="rasa", encoding=file.encoding)
    reader = RasaReader(file.path, reading, replace(file.layout, headings=["intent", "text"]))
    sample = RowSample(limits)
    for example in reader.records(limits):
        sample.add(example, 2 * len(example.line) + 100)
    message = (
        "The file is Rasa's YAML, which has no place for the `sieve_` columns. To get them, ask "
        "for another format, such as csv."
    )
    return CheckedFile(reader, sample, [Notice(code="no_added_columns", message=message)])


def _not_a_block(number: int) -> InputError:
    return InputError(
        "unsupported_format",
        f"The Rasa examples at line {number} are a list with metadata, which cannot be read. "
        "Write them as lines under `examples: |`, or use Rasa's JSON format.",
    )
