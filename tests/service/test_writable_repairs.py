import json

import numpy as np
import pytest

from labelsieve import files
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping, Reading
from labelsieve.settings import Limits
from labelsieve.worker.writable_repairs import writable


@pytest.mark.parametrize(
    ("task", "cells", "suggested", "expected"),
    [
        ("score", [0, 1], [0.55, 0.98], [False, True]),
        ("score", [0.2, 1], [0.55], [True]),
        ("class", ["a"], ["b"], [True]),
        ("multilabel", ["a", "b"], [("a", "b"), ("b",)], [False, True]),
        ("multilabel", ["a;b"], [("a", "b")], [True]),
        ("multilabel", [["a"]], [("a", "b")], [True]),
    ],
)
def test_a_repair_needs_the_file_to_show_its_form(task, cells, suggested, expected, tmp_path):
    path = tmp_path / "new.jsonl"
    path.write_text("".join(json.dumps({"text": "a text", "label": c}) + "\n" for c in cells))
    table = files.open_table(path, path.name, Reading(), Limits())
    mapping = Mapping(text=["text"], label="label", task=task)
    like = Examples(task, [("",)], np.zeros(1), () if task == "score" else ("a", "b"))
    examples = files.read_examples(table, mapping, Limits(), like=like, new_rows=True).examples
    numbers = np.array([examples.kind.number(label) for label in suggested], float)
    assert writable(table, mapping, examples, numbers, 0.2).tolist() == expected
