import json

import pytest

from labelsieve.files.readers import json_scanner
from tests.support.files import (
    ADDED,
    LABELS,
    ROWS,
    TEXTS,
    clean,
    codes,
    csv_rows,
    mapping_of,
    read,
    refusal,
    relabel,
)

RECORDS = [{"text": text, "label": label} for text, label in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SHAPES = {
    "lines": LINES,
    "list": json.dumps(RECORDS, indent=2),
    "one after another": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"version": 1234567.125, "tags": ["a"], "data": RECORDS, "n": 24}),
    "columns": json.dumps({"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))}),
    "lists": json.dumps({"text": TEXTS, "label": LABELS}),
    "index": json.dumps(dict(enumerate(RECORDS))),
    "split": json.dumps({"columns": ["text", "label"], "index": [*range(24)], "data": ROWS}),
    "grid": json.dumps([["text", "label"], *ROWS]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("chunk", [7, 1 << 18])
def test_every_shape_of_table(desk, monkeypatch, shape, chunk):
    monkeypatch.setattr(json_scanner, "_CHUNK", chunk)
    table = desk.open(SHAPES[shape])
    assert (table.columns, list(table.rows())) == (["text", "label"], ROWS)
    assert [row[:2] for row in desk.open(clean(table)).rows()] == ROWS


def test_one_object_of_plain_values_is_one_row(desk):
    assert list(desk.open(json.dumps(RECORDS[0])).rows()) == ROWS[:1]


def test_keys_that_name_the_rows_are_kept(desk):
    table = desk.open(json.dumps({f"t{n}": record for n, record in enumerate(RECORDS)}))
    assert next(table.rows()) == ["t0", *ROWS[0]]


def test_the_rest_of_a_wrapper_comes_back(desk):
    content = json.dumps({"name": "é", "test": RECORDS[:2], "train": RECORDS, "n": 1})
    table = desk.open(content)
    assert (table.reading.sheet, codes(table.warnings)) == ("train", ["sheet_guessed"])
    cleaned = json.loads(clean(table))
    assert list(cleaned.pop("train")[0]) == ["text", "label", *ADDED]
    assert cleaned == {"name": "é", "test": RECORDS[:2], "n": 1}
    assert desk.open(content, sheet="test").row_count == 2
    assert refusal(desk.open, content, sheet="dev").code == "unknown_sheet"


def test_nested_fields_have_dotted_names_and_come_back_nested(desk):
    records = [{"doc": {"text": t}, "meta": {"label": label, "seen": {}}} for t, label in ROWS]
    table = desk.open(json.dumps([*records, {"doc": {"text": "no label"}, "meta": None}]))
    assert table.columns == ["doc.text", "meta.label", "meta.seen"]
    cleaned = json.loads(clean(table, relabel(0, "login"), relabel(24, "login")))
    assert cleaned[0]["meta"] == {"label": "login", "seen": {}}
    assert cleaned[24]["meta"] == {"label": "login"}
    assert csv_rows(clean(table, format="csv"))[0] == [*table.columns, *ADDED]


def test_a_lookup_table_stays_one_cell(desk):
    records = [r | {"counts": {f"w{n}_{k}": 1 for k in range(50)}} for n, r in enumerate(RECORDS)]
    assert desk.open(json.dumps(records)).columns == ["text", "label", "counts"]


def test_odd_values_come_back_as_written(desk):
    odd = '"a": 1.50, "b": [1e3, -0, 1E400], "c": 12345678901234567890, "d": NaN, '
    odd += r'"e": "\ud83d\u0000"'
    table = desk.open("{" + odd + "}\n" + LINES)
    assert clean(table).decode().startswith("{" + odd + ", ")
    expected = [1.5, [1000, 0, "1E400"], 12345678901234567890, None, "\ud83d\x00", None, None]
    assert next(table.rows()) == expected


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"text": "cut', "invalid_json"),
        ("{'text': 1}", "invalid_json"),
        ('{"label": "a", "label": "b"}', "repeated_key"),
        ('"just text"', "not_a_table"),
    ],
)
def test_a_bad_line_is_named(desk, line, code):
    error = refusal(desk.open, f"{LINES}\n{line}")
    assert error.code == code
    assert "line 26 " in error.message.lower()


def test_nothing_after_the_list_is_dropped(desk):
    assert refusal(desk.open, json.dumps(RECORDS) * 2).code == "invalid_json"


def test_a_list_of_one_label_is_that_label(desk):
    table = desk.columns("jsonl", text=TEXTS, label=[[label] for label in LABELS])
    assert read(table).examples.classes == ("billing", "login", "shipping")
    assert json.loads(clean(table, relabel(0, "new")).splitlines()[0])["label"] == ["new"]


def annotation(choice, **more):
    span = {"from_name": "ner", "type": "labels", "value": {"start": 0, "labels": ["X"]}}
    pick = {"from_name": "topic", "to_name": "body", "type": "choices"}
    return {"completed_by": 1, "result": [span, pick | {"value": {"choices": [choice]}}], **more}


def test_label_studio_export(desk):
    tasks = [
        {"id": n, "annotations": [annotation(label)], "data": {"body": text}, "meta": {}}
        | {"total_annotations": 1, "created_at": "2024-03-01T10:00:00Z", "predictions": []}
        for n, (text, label) in enumerate(ROWS)
    ]
    tasks[0]["annotations"].insert(0, annotation("login", was_cancelled=True))
    tasks[1]["annotations"] = [annotation("billing"), annotation("login", ground_truth=True)]
    tasks[2]["annotations"] = []
    table = desk.open(json.dumps(tasks))
    mapping, examples = mapping_of(table), read(table).examples
    assert (mapping.text, mapping.label) == (["data.body"], "annotations.topic")
    assert codes(table.warnings) == ["several_annotations"]
    assert [examples.label(value) for value in examples.labels[:3]] == ["billing", "login", None]

    cleaned = json.loads(clean(table, relabel(0, "shipping"), relabel(2, "login")))
    note = "Set in labelsieve by its model."
    span, changed = annotation("shipping")["result"]
    changed |= {"origin": "prediction", "meta": {"text": [f"{note} The annotation was by user 1."]}}
    added = annotation("login")["result"][1] | {"origin": "prediction", "meta": {"text": [note]}}
    tasks[0]["annotations"][1] = {"result": [span, changed]}
    tasks[2]["annotations"] = [{"result": [added]}]
    assert [{key: task[key] for key in task if key not in ADDED} for task in cleaned] == tasks
