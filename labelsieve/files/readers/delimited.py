"""Reads CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from labelsieve.errors import InputError
from labelsieve.files.limits import longest_row, past_limit, row_too_long
from labelsieve.files.readers.base import Reader
from labelsieve.files.readers.header import HEAD_ROWS
from labelsieve.files.readers.text import open_text
from labelsieve.settings import Limits

# This limit is one for the whole process. Rows are measured before they reach the parser.
csv.field_size_limit(2**31 - 1)


class ParsedRow(list[str]):
    """A row's cells, with the text they were parsed from and the line where it starts."""

    __slots__ = ("number", "text")
    number: int
    text: str


class MalformedRowError(InputError):
    """A row that another way of quoting might make sense of."""


class DelimitedReader(Reader):
    def records(self) -> Iterator[list[str]]:
        width = len(self.layout.headings)
        for row in self.data_rows():
            yield row if len(row) == width else [*row[:width], *[""] * (width - len(row))]

    def data_rows(self, limits: Limits | None = None) -> Iterator[ParsedRow]:
        rows = islice(self.parse(limits), self.reading.skip_rows, None)
        filled = (row for row in rows if any(map(str.strip, row)))
        return islice(filled, int(bool(self.reading.header)), None)

    def parse(self, limits: Limits | None, strict: bool = True) -> Iterator[ParsedRow]:
        taken: list[str] = []
        number = 1
        lines, backslash = self._feed(taken, limits), self.reading.quoting == "backslash"
        parser = csv.reader(
            map(self._keep_backslashes, lines) if backslash else lines,
            escapechar="\\" if backslash else None,
            delimiter=self.reading.delimiter or ",",
            quoting=csv.QUOTE_NONE if self.reading.quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.layout.spaced,
            strict=strict,
        )
        try:
            for cells in parser:
                row = ParsedRow(cells)
                row.number, row.text = number, "".join(taken)
                number += len(taken)
                taken.clear()
                yield row
        except csv.Error:
            raise MalformedRowError(
                "malformed_quotes",
                f"Line {number} has a double quote that is not closed at the end of its cell. "
                'Inside a quoted cell, write a quote twice (""). If quotes are ordinary '
                "characters in this file, set `quoting` to none.",
            ) from None

    def _keep_backslashes(self, line: str) -> str:
        """The parser drops every backslash, but one that escapes nothing is part of the text."""
        special = ('"', "\\", self.reading.delimiter)
        return re.sub(r"\\(.?)", lambda m: m[0] if m[1] in special else f"\\{m[0]}", line)

    def _feed(self, taken: list[str], limits: Limits | None) -> Iterator[str]:
        """Hands lines to the parser. `taken` holds those of the row being parsed."""
        longest = longest_row(limits) if limits else 2**31 - 2
        size = number = rows = 0
        with open_text(self.path, self.reading.encoding, self.layout) as stream:
            while line := stream.readline(longest + 1):
                number += 1
                size = size + len(line) if taken else len(line)
                if limits and size > longest:
                    raise row_too_long(limits, number - len(taken))
                if not taken:
                    rows += 1
                    # Empty rows cost time too, so they cannot go on for ever.
                    if limits and rows > 2 * limits.max_rows + HEAD_ROWS:
                        raise past_limit(limits, "max_rows")
                taken.append(line)
                yield line
