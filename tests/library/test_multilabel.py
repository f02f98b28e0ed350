"""A multi-label file through the whole loop: findings, review, refine, verdict, export, model."""

import json

import numpy as np
import pytest

import labelsieve
from labelsieve.errors import InputError
from tests.auto.test_multilabel import topic_pairs

TRUTH = topic_pairs()
GOLD = [list(TRUTH.label(number)) for number in TRUTH.labels]
WRONG = {
    **{row: ["weather", "cooking"] for row in (3, 20, 40)},
    **{row: ["weather"] for row in (55, 70, 90)},
    **{row: ["cooking", "football", "weather"] for row in (250, 280)},
}


@pytest.fixture(autouse=True)
def _own_data_dir(monkeypatch, tmp_path, model_dir):
    monkeypatch.setenv("LABELSIEVE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("LABELSIEVE_MODEL_DIR", str(model_dir))


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def rows_of(findings):
    return sorted(finding.row for finding in findings)


def test_a_multilabel_file_goes_through_the_whole_loop(tmp_path):
    rows = [
        {"text": text, "topics": WRONG.get(row, gold), "other": gold if row % 2 else None}
        for row, ((text,), gold) in enumerate(zip(TRUTH.texts, GOLD, strict=True))
    ]
    path = write(tmp_path / "rows.jsonl", rows)
    with pytest.raises(InputError, match="Use `auto`"):
        labelsieve.clean(path, method="baseline")
    result = labelsieve.clean(path, opinions="other")
    assert (result.summary.task, result.summary.classes) == ("multilabel", 3)
    assert rows_of(result.findings(flagged=True)) == sorted(WRONG)
    assert rows_of(result.findings(flagged=True, given="cooking")) == [3, 20, 40, 250, 280]
    (swapped, *_) = result.findings(missing="football")
    assert (swapped.missing, swapped.extra) == (["football"], ["weather"])
    commonest = result.summary.class_errors[0]
    assert (commonest.name, commonest.missing, commonest.extra) == ("weather", 0, 6)

    result.decide(0, "relabel", [])
    result.decide(1, "relabel", "weather|cooking")
    with pytest.raises(InputError, match="cookin"):
        result.decide(2, "relabel", ["cookin"])
    for row in result.audit(20).rows:
        if row.row > 1:
            result.decide(row.row, "relabel", GOLD[row.row][::-1])
    audit = result.audit()
    assert [row.wrong for row in audit.rows] == [row.row in (0, 1, *WRONG) for row in audit.rows]

    refined = result.refine()
    saved = map(json.loads, refined.save(tmp_path / "out.jsonl").read_text().splitlines())
    assert [row["topics"] for row in saved] == [[], ["cooking", "weather"], *GOLD[2:]]
    unseen = [
        {"text": row["text"] + " Thanks.", "topics": gold}
        for row, gold in zip(rows, GOLD, strict=True)
    ]
    verdict = refined.verdict(write(tmp_path / "test.jsonl", unseen[::5]), seeds=2)
    assert verdict.measure == "f1"
    assert np.min([arm.value for arm in verdict.arms]) > 0.9
    assert "missing or extra" in refined.report(tmp_path / "report.html").read_text()

    model = labelsieve.load_model(refined.save_model(tmp_path / "model.zip"))
    texts = ["Fry the onions in butter. Snow is due tonight.", "The striker missed a penalty."]
    assert model.predict(texts) == [("cooking", "weather"), ("football",)]
