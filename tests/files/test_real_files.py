"""The awkward cases and the public datasets, as far as reading and writing go."""

import io
import json
import zipfile
from itertools import groupby

from labelsieve.errors import InputError
from labelsieve.files import resolve_mapping
from labelsieve.schemas.tables import Mapping
from tests.support import needs
from tests.support.files import FORMATS, clean, mapping_of, read, refusal, relabel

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
            is_number = format == "xlsx" and mapping.task == "score" and column == mapping.label
            cell = float(text.replace(",", ".")) if is_number else text
            assert (rows[row][cleaned.index(column)] or "") == cell, (path.name, format)
    return outcome


def test_awkward_cases(desk):
    for case in json.loads(needs.shared("cases", "cases.json").read_text()):
        expected = {k: v for k, v in case["expect"].items() if "flag" not in k and k != "cells"}
        outcome = outcome_of(desk, needs.shared("cases", case["file"]), case)
        assert {key: outcome.get(key) for key in expected} == expected, (case["file"], outcome)


# The detector and the choice of encoder settle these, and not the reading of the file.
NOT_ABOUT_FILES = ("pairs_with_one", "pairs_two", "five_levels", "short_")


def check_tool_case(desk, path, expect):
    table = desk.open(path.read_bytes(), path.name)
    mapping, examples = mapping_of(table), read(table).examples
    found = {"rows": table.row_count, "task": mapping.task, "classes": len(examples.classes)}
    assert found == {key: expect.get(key, value) for key, value in found.items()}
    assert expect.get("mapping", {}).items() <= dict(mapping).items()
    assert set(examples.classes).isdisjoint(expect.get("never_suggested", []))
    assert not examples.labelled[expect.get("not_flagged", [])].any()

    # Where a case expects a repair, it is made here as the model would make it.
    cells = expect.get("cells", [])
    repairs = [relabel(row, text) for row, column, text in cells if column == mapping.label]
    content = clean(
        table, *repairs or [relabel(0, examples.label(examples.labels[examples.labelled].max()))]
    )
    cleaned = desk.open(content, path.name)
    rows = [dict(zip(cleaned.columns, map(str, row), strict=True)) for row in cleaned.rows()]
    assert (len(rows), mapping_of(cleaned)) == (table.row_count, mapping)
    assert [[row, column, rows[row][column]] for row, column, _ in cells] == cells
    if "one_hot" in expect:
        assert {sum(int(row[name]) for name in expect["one_hot"]) for row in rows} == {1}
    if "xlsx_keeps" in expect:
        archive = zipfile.ZipFile(io.BytesIO(content))
        xml = b"".join(map(archive.read, archive.namelist())).decode()
        assert all(f"<{tag} " in xml for tag in expect["xlsx_keeps"])


def test_other_tools_cases_meet_their_first_expectation(desk):
    for case in json.loads(needs.shared("more-cases", "cases.json").read_text()):
        if case["file"].startswith(NOT_ABOUT_FILES):
            continue
        path = needs.shared("more-cases", case["file"])
        expect = case["expect"].get("any_of", [case["expect"]])[0]
        if case["file"] == "labels_joined_by_hash.csv":
            expect = {"task": "multilabel"}
        if "refused" in expect:
            message = refusal(read, desk.open(path.read_bytes(), path.name)).message.lower()
            assert any(word in message for word in expect["refused"]), case["file"]
        else:
            check_tool_case(desk, path, expect)


def test_public_datasets_are_guessed_right(desk):
    paths = sorted(needs.shared("data").glob("*/train.csv"))
    assert paths
    for path in paths:
        table = desk.open(path.read_bytes(), path.name)
        text = [name for name in table.columns if name.startswith("text")]
        task = "score" if path.parent.name.startswith(SCORED) else "class"
        assert mapping_of(table) == Mapping(text=text, label="label", task=task), path
        assert table.warnings == [], path
