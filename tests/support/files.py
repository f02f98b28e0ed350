"""Small tables, and short ways to take them through `labelsieve.files`."""

import csv
import io
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.schemas.tables import Mapping, Reading
from labelsieve.settings import Limits

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx")
ADDED = ["sieve_given", "sieve_suggested", "sieve_p_wrong", "sieve_flagged", "sieve_source"]
TOPICS = ("billing", "login", "shipping")
TEXTS = [f"This is ticket number {n} about my account" for n in range(24)]
LABELS = [TOPICS[n % 3] for n in range(24)]
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]


class Desk:
    """Stores each upload under a name that says nothing of its format, as the service does."""

    def __init__(self, folder):
        self._paths = (folder / str(number) for number in count())

    def open(self, content, name="upload", limits=None, **reading):
        path = next(self._paths)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = files.open_table(path, name, Reading(**reading), limits or Limits())
        stored = table.profile.model_dump_json()
        return files.reopen_table(path, files.Profile.model_validate_json(stored))

    def columns(self, format="csv", /, **columns):
        rows = zip(*columns.values(), strict=True)
        return self.open(b"".join(files.table_file(list(columns), rows, format)))


def lines(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(map(str, row)) + newline for row in rows)


def mapping_of(table, **asked):
    return files.resolve_mapping(table.profile, Mapping(**asked))[0]


def read(table, like=None, **asked):
    return files.read_examples(table, mapping_of(table, **asked), Limits(), like=like)


def relabel(row, label, source="model"):
    return files.RowOutcome(row, label, label, 0.75, True, source, 1)


def clean(table, *outcomes, mapping=None, format=None, consensus=False, issues=False, **output):
    mapping, output = mapping or mapping_of(table), files.Output(format, **output)
    chunks = files.cleaned_file(
        table, mapping, outcomes, output, consensus=consensus, issues=issues
    )
    return b"".join(chunks)


def csv_rows(content, delimiter=","):
    stream = io.StringIO(content.decode(), newline="")
    return list(csv.reader(stream, delimiter=delimiter, strict=True))


def codes(notices):
    return [notice.code for notice in notices]


def refusal(call, *args, **options):
    with pytest.raises(InputError) as caught:
        call(*args, **options)
    return caught.value


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table) if isinstance(table, dict) else table, file, **options)
    return file.getvalue()


def workbook(change=None, /, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if change:
            change(sheet)
    return file.getvalue()
