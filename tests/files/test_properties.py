"""Any table comes back cell for cell, and any bytes give a table or a refusal."""

import contextlib
import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.schemas.tables import Mapping
from tests.support.files import ADDED, FORMATS, ROWS, Desk, clean, csv_rows, read

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
TRICKY = [*'",;\t|\n\r\\ =\x00\x1a\x85\u2028\ufeff', "_x0041_", "NA", "007", "1,5", "<r>", "📦"]
texts = st.lists(st.sampled_from(TRICKY) | st.characters(codec="utf-8"), max_size=5).map("".join)
floats = st.floats(allow_nan=False, allow_infinity=False)
typed = [texts, st.integers(1 - 10**15, 10**15 - 1), floats, st.booleans()]
values = st.recursive(
    st.one_of(*typed, st.none(), st.integers(), st.just("\ud83d ")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
MAPPING = Mapping(text="text", label="label", task="class")


@contextlib.contextmanager
def fresh_desk():
    with tempfile.TemporaryDirectory() as folder:
        yield Desk(Path(folder))


def written(columns, rows, format):
    return b"".join(files.table_file(columns, rows, format))


def opened(desk, content, format):
    """Some tables can be read two ways, so the reading is spelt out."""
    delimiter = {"csv": ",", "tsv": "\t"}.get(format)
    dialect = {"encoding": "utf-8", "delimiter": delimiter, "quoting": "standard"}
    return desk.open(content, header=True, skip_rows=0, **dialect)


def cells_of(table, width):
    """A sheet does not tell empty text from no value."""
    return [["" if cell is None else cell for cell in row[:width]] for row in table.rows()]


@pytest.mark.parametrize("source", FORMATS)
@settings(seeded, max_examples=12)
@given(cells=st.lists(st.tuples(texts, texts), min_size=1, max_size=6))
def test_text_comes_back_in_every_format(source, cells):
    columns, rows = ["id", "text", "label"], [[f"r{n}", *row] for n, row in enumerate(cells)]
    with fresh_desk() as desk:
        table = opened(desk, written(columns, rows, source), source)
        assert cells_of(table, 3) == rows
        for target in (None, *FORMATS):
            content = clean(table, mapping=MAPPING, format=target)
            cleaned = opened(desk, content, target or source)
            assert (cleaned.columns, cells_of(cleaned, 3)) == (columns + ADDED, rows)
            if target == "csv":
                assert [row[:3] for row in csv_rows(content)] == [columns, *rows]


@pytest.mark.parametrize("source", ["jsonl", "json", "parquet", "xlsx"])
@settings(seeded, max_examples=12)
@given(column=st.one_of([st.lists(kind | st.none(), min_size=1, max_size=5) for kind in typed]))
def test_types_come_back_in_every_typed_format(source, column):
    rows = [["a", "b", "" if cell is None and source == "xlsx" else cell] for cell in column]
    expected = [["a", "b", "" if cell is None else cell] for cell in column]
    with fresh_desk() as desk:
        table = opened(desk, written(["text", "label", "x"], rows, source), source)
        for target in ("jsonl", "json", "parquet", "xlsx"):
            cleaned = opened(desk, clean(table, mapping=MAPPING, format=target), target)
            assert cells_of(cleaned, 3) == expected


@settings(seeded, max_examples=60)
@given(extras=st.lists(st.dictionaries(texts, values, max_size=3), min_size=1, max_size=4))
def test_any_json_comes_back(extras):
    records = [extra | {"text": "a", "label": "b"} for extra in extras]
    with fresh_desk() as desk:
        table = desk.open(json.dumps(records), "a.json")
        cleaned = json.loads(clean(table, mapping=MAPPING))
        assert repr([{k: v for k, v in row.items() if k not in ADDED} for row in cleaned]) == repr(
            records
        )
        for target in ("csv", "parquet", "xlsx"):
            content = clean(table, mapping=MAPPING, format=target)
            assert opened(desk, content, target).row_count == len(records)


@pytest.mark.parametrize("format", ["csv", "tsv"])
@settings(seeded, max_examples=60)
@given(cells=st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_a_guessed_reading_is_right_or_comes_with_a_warning(format, cells):
    rows = [*ROWS, *(["x" + text, label] for text, label in cells)]
    with fresh_desk() as desk:
        table = desk.open(written(["text", "label"], rows, format))
        assert list(table.rows()) == rows or table.warnings


SOUND = [written(["text", "label"], ROWS, format) for format in FORMATS]
SOUND.append(gzip.compress(SOUND[0], mtime=0))
splices = st.tuples(
    st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4) | texts.map(str.encode)
)


@settings(seeded, max_examples=200)
@given(start=st.integers(0, len(SOUND) - 1), splices=st.lists(splices, min_size=1, max_size=4))
def test_damaged_files_give_a_table_or_a_refusal(start, splices):
    content = bytearray(SOUND[start])
    for share, length, new in splices:
        at = int(share * len(content))
        content[at : at + length] = new
    with fresh_desk() as desk:
        try:
            table = desk.open(bytes(content))
            read(table)
        except InputError as error:
            message = error.message
        else:
            message = None
            assert (
                len(json.loads(json.dumps(list(table.rows()), allow_nan=False))) == table.row_count
            )
            assert clean(table)
    assert message is None or message.isprintable()
