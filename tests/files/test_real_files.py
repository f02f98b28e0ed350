"""The awkward cases and the public datasets, as far as reading and writing go."""

import json
from itertools import groupby

from labelsieve.errors import InputError
from labelsieve.files import resolve_mapping
from labelsieve.schemas.tables import Mapping
from tests.support import needs
from tests.support.files import FORMATS, clean, mapping_of, read

SCORED = ("mlqe", "sick", "stsb", "vader")


def asked_by(args):
    pairs = groupby(zip(args[::2], args[1::2], strict=True), key=lambda pair: pair[0][2:])
    asked = {role: [value for _, value in values] for role, values in pairs}
    return {role: values if role == "text" else values[0] for role, values in asked.items()}


def outcome_of(desk, path, case):
    """What the file gives, in the terms of the case. Its cells are checked in every format."""
    expect, asked = case["expect"], asked_by(case["args"])
    try:
        table = desk.open(path.read_bytes(), path.name)
        mapping, notices = resolve_mapping(table.profile, Mapping(**asked))
        found = read(table, **asked)
    except InputError as error:
        named = any(word in error.message.lower() for word in expect.get("refused", []))
        return {"refused": expect["refused"] if named else error.message}
    said = " ".join(each.message for each in table.warnings + notices + found.warnings).lower()
    outcome = {
        "rows": table.row_count,
        "task": mapping.task,
        "classes": len(found.examples.classes),
    }
    if any(word in said for word in expect.get("warning", [])):
        outcome["warning"] = expect["warning"]
    for format in (None, *FORMATS):
        cleaned = desk.open(clean(table, mapping=mapping, format=format))
        rows = list(cleaned.rows())
        assert len(rows) == table.row_count, (path.name, format)
        for row, column, text in expect.get("cells", []):
            assert (rows[row][cleaned.index(column)] or "") == text, (path.name, format)
    return outcome


def test_awkward_cases(desk):
    for case in json.loads(needs.shared("cases", "cases.json").read_text()):
        expected = {k: v for k, v in case["expect"].items() if "flag" not in k and k != "cells"}
        outcome = outcome_of(desk, needs.shared("cases", case["file"]), case)
        assert {key: outcome.get(key) for key in expected} == expected, (case["file"], outcome)


def test_public_datasets_are_guessed_right(desk):
    paths = sorted(needs.shared("data").glob("*/train.csv"))
    assert paths
    for path in paths:
        table = desk.open(path.read_bytes(), path.name)
        text = [name for name in table.columns if name.startswith("text")]
        task = "score" if path.parent.name.startswith(SCORED) else "class"
        assert mapping_of(table) == Mapping(text=text, label="label", task=task), path
        assert table.warnings == [], path
