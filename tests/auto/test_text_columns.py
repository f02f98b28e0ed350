"""Rows of more than two texts."""

from dataclasses import replace

import pytest

from labelsieve.methods import auto
from tests.auto.helpers import detect, flagged, flip, stars, topics


@pytest.mark.parametrize("column", range(3))
def test_any_column_can_hold_what_the_label_is_about(runtime, tmp_path, column):
    truth, fillers = topics(), ["", *(text for (text,) in stars().texts)]
    rows = []
    for row, (text,) in enumerate(truth.texts):
        cells = [fillers[row * 5 % 73], fillers[row * 11 % 73] if row % 3 else ""]
        rows.append((*cells[:column], text, *cells[column:]))
    found = detect(flip(replace(truth, texts=rows), {3, 60, 120}), runtime)
    assert flagged(found) == {3, 60, 120}

    found.save(tmp_path)
    assert (auto.predict(tmp_path, rows, runtime).argmax(axis=1) == truth.labels).all()
