"""The bundled crowd, from its file to a model that labels new texts."""

import pandas as pd

import labelsieve
from tests.support.needs import ROOT

EXAMPLE = ROOT / "examples" / "recipe_comments.csv"


def test_a_crowd_goes_through_the_whole_loop(monkeypatch, tmp_path, model_dir):
    monkeypatch.setenv("LABELSIEVE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("LABELSIEVE_MODEL_DIR", str(model_dir))
    ratings = pd.read_csv(EXAMPLE)
    truth = pd.read_csv(EXAMPLE.with_suffix(".answers.csv"), index_col="item")["true"]
    true_of_row = truth[ratings["item"]].tolist()

    def exported(result, name):
        return pd.read_csv(result.save(tmp_path / name), index_col="item")["label"]

    result = labelsieve.clean(EXAMPLE)
    findings = list(result.findings())
    wrong_majorities = sum(each.given != true_of_row[each.row] for each in findings)
    first = exported(result, "first.csv")
    assert first.index.tolist() == truth.index.tolist()
    assert (first != truth).sum() < wrong_majorities
    raters = {each.rater: each for each in result.raters()}
    assert [name for name in raters if raters[name].standing == "random"] == ["rater_8"]
    assert "“complaint” to" in raters["rater_6"].description

    audited = [each.row for each in result.audit(20).rows]
    for row in audited:
        result.decide(row, "relabel", true_of_row[row])
    assert result.audit().needed == 0
    kept, dropped = [each for each in findings if each.row not in audited][:2]
    assert kept.consensus.label != kept.given
    result.decide(kept.row, "keep")
    result.decide(dropped.row, "drop")

    refined = result.refine()
    assert {arm.name for arm in refined.verdict().arms} >= {"raw", "repaired"}
    last = exported(refined, "last.csv")
    assert last[ratings["item"][kept.row]] == kept.given
    assert set(truth.index) - set(last.index) == {ratings["item"][dropped.row]}
    assert last[ratings["item"][audited]].tolist() == [true_of_row[row] for row in audited]

    model = labelsieve.load_model(refined.save_model(tmp_path / "model.zip"))
    assert model.predict(["Can I freeze the soup?"]) == ["question"]
