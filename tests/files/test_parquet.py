import datetime
import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelsieve.errors import InputError
from labelsieve.files import RowOutcome
from labelsieve.files.readers import parquet_limits
from tests.support.files import (
    ADDED,
    LABELS,
    TEXTS,
    TOPICS,
    clean,
    csv_rows,
    mapping_of,
    parquet,
    read,
    refusal,
    relabel,
)


def arrow(content):
    return pq.read_table(io.BytesIO(content))


def test_every_type_survives(desk):
    def column(value, kind=None):
        return pa.array([value, None] * 12, kind)

    content = parquet(
        {
            "text": pa.array(TEXTS, pa.large_string()),
            "label": pa.array(LABELS).dictionary_encode(),
            "nanos": column(1, pa.timestamp("ns", "UTC")),
            "day": column(datetime.date(2024, 3, 1)),
            "price": column(Decimal("1.50")),
            "small": column(0.1, pa.float32()),
            "big": column(2**64 - 1, pa.uint64()),
            "raw": column(b"\xff"),
            "map": column([("a", 1)], pa.map_(pa.string(), pa.int8())),
            "deep": column({"list": [1.5]}),
            "view": column("a", pa.string_view()),
            "nothing": column(None),
        }
    )
    table = desk.open(content)
    first = ["2024-03-01", 1.5, 0.1, 2**64 - 1, "/w==", [["a", 1]], [1.5], "a", None]
    assert next(table.rows())[3:] == first
    assert arrow(clean(table)).drop_columns(ADDED).equals(arrow(content))


def test_edits_cross_batches(desk, monkeypatch):
    monkeypatch.setattr(parquet_limits, "_MOST_BATCH_ROWS", 5)
    columns = {"text": TEXTS, "label": pa.array(LABELS).dictionary_encode()}
    table = desk.open(parquet(columns, row_group_size=7))
    dropped = [RowOutcome(row, None, None, 0.9, True, "given", 0) for row in range(4, 16)]
    twice = RowOutcome(20, None, None, 0.1, False, "given", 2)
    cleaned = arrow(clean(table, relabel(1, "new"), *dropped, twice))
    kept = [0, 1, 2, 3, 16, 17, 18, 19, 20, 20, 21, 22, 23]
    assert cleaned["text"].to_pylist() == [TEXTS[row] for row in kept]
    assert cleaned["label"].to_pylist() == ["new" if row == 1 else LABELS[row] for row in kept]
    assert pa.types.is_dictionary(cleaned["label"].type)


def test_class_names_are_read_and_go_back_to_ids(desk):
    features = {"label": {"_type": "ClassLabel", "names": TOPICS[::-1]}}
    metadata = {b"huggingface": json.dumps({"info": {"features": features}}).encode()}
    ids = [-1, *(2 - n % 3 for n in range(1, 24))]
    table = desk.open(parquet(pa.table({"text": TEXTS, "label": ids}, metadata=metadata)))
    assert [row[1] for row in table.rows()] == [None, *LABELS[1:]]
    assert read(table).examples.classes == TOPICS

    cleaned = arrow(clean(table, relabel(1, "shipping")))
    assert cleaned["label"].to_pylist() == [-1, 0, *ids[2:]]
    assert cleaned.schema.metadata == metadata
    as_csv = csv_rows(clean(table, relabel(1, "shipping"), format="csv"))
    assert as_csv[2][1:4] == ["0", "login", "shipping"]
    assert refusal(clean, table, relabel(1, "unheard of")).code == "format_cannot_hold"


@pytest.mark.parametrize(
    ("source", "score", "kind"), [("model", 4, pa.int8()), ("person", 3.75, pa.float64())]
)
def test_whole_scores_stay_whole_unless_a_person_gives_a_fraction(desk, source, score, kind):
    stars = pa.array([{"stars": n % 5} for n in range(24)], pa.struct([("stars", pa.int8())]))
    table = desk.open(parquet({"text": TEXTS, "meta": stars}))
    assert mapping_of(table).label == "meta.stars"
    cleaned = arrow(clean(table, relabel(0, 3.75, source)))["meta"]
    assert cleaned.to_pylist()[:2] == [{"stars": score}, {"stars": 1}]
    assert cleaned.type == pa.struct([("stars", kind)])


def test_json_becomes_typed_parquet_and_mixed_cells_become_text(desk):
    table = desk.columns(
        "jsonl",
        text=TEXTS,
        label=LABELS,
        meta=[{"n": 1, "tags": ["a"]}, {"n": 2.5}] * 12,
        mixed=[1, "one"] * 12,
        huge=[2**60 + 1, 0.5] * 12,
    )
    first = arrow(clean(table, format="parquet")).to_pylist()[0]
    assert first["meta"] == {"n": 1, "tags": ["a"]}
    assert (first["mixed"], first["huge"], first["sieve_flagged"]) == ("1", str(2**60 + 1), False)


def test_a_cut_file_is_refused(desk):
    assert refusal(desk.open, parquet({"text": TEXTS})[:-20]).code == "damaged_file"


def test_a_damaged_footer_never_ends_the_process(desk):
    content = parquet({"text": ["a"], "tags": [["b"]]}, store_schema=False)
    footer = int.from_bytes(content[-8:-4], "little")
    found = set()
    for at in range(len(content) - 8 - footer, len(content) - 8):
        try:
            desk.open(content[:at] + b"\0" + content[at + 1 :])
        except InputError as error:
            found.add(error.code)
    assert "damaged_file" in found
