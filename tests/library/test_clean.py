import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest

import labelsieve
from labelsieve.errors import InputError, LabelsieveError, NotFoundError
from tests.support import samples
from tests.support.samples import WRONG_ROWS

ROWS = samples.topics()
GOLD = [row["gold"] for row in ROWS]
COLUMNS = {name: [row[name] for row in ROWS] for name in ("id", "text", "label")}


@pytest.fixture(autouse=True)
def _own_data_dir(monkeypatch, tmp_path, model_dir):
    monkeypatch.setenv("LABELSIEVE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("LABELSIEVE_MODEL_DIR", str(model_dir))


def test_a_file_is_cleaned_and_its_model_reloaded(tmp_path, caplog):
    rows = [row | {"text": f"{row['text']} <b>"} for row in ROWS]
    (path := tmp_path / "topics.csv").write_bytes(samples.as_csv(rows))
    result = labelsieve.clean(path, text="text", label="label")
    assert sorted(finding.row for finding in result.findings(flagged=True)) == list(WRONG_ROWS)
    assert len(list(result.findings())) == 120
    assert "3 of 120 rows flagged" in result._repr_html_()
    assert "likely wrong" in repr(result)
    assert ("&lt;b&gt;" in result._repr_html_(), "<b>" in result._repr_html_()) == (True, False)
    assert list(pd.read_csv(result.save(tmp_path / "out.csv"))["label"]) == GOLD
    with pytest.raises(InputError, match="never overwritten"):
        result.save(path)
    assert "may make the file worse" not in caplog.text
    result.summary = result.summary.model_copy(update={"skill": "weak"})
    result.save(tmp_path / "risky.csv", "discard")
    assert ("leaves out up to 3 rows" in caplog.text, "only ranked" in repr(result)) == (True, True)

    model = labelsieve.load_model(result.save_model(tmp_path / "model.zip"))
    result.delete()
    assert model.predict(["Snow is forecast.", "Bake the bread."]) == ["weather", "cooking"]
    with pytest.raises(InputError, match="single texts"):
        model.predict([("a", "pair")])
    assert not list(tmp_path.glob("data/files/datasets/*"))


def test_a_pandas_frame_keeps_its_index_and_types():
    frame = pd.DataFrame(COLUMNS, index=range(1000, 1120)).astype({"label": "category"})
    result = labelsieve.clean(frame)
    assert list(result.cleaned()["label"]) == GOLD
    kept = frame.drop(index=[1000 + row for row in WRONG_ROWS])
    pd.testing.assert_frame_equal(
        result.cleaned("discard")[list(frame)], kept, check_index_type=False
    )


def test_a_polars_frame_comes_back_as_one():
    assert labelsieve.clean(pl.DataFrame(COLUMNS)).cleaned()["label"].to_list() == GOLD


def test_a_dataset_keeps_its_order_and_class_names():
    dataset = (
        datasets.Dataset.from_dict(COLUMNS).class_encode_column("label").select(range(119, -1, -1))
    )
    cleaned = labelsieve.clean(dataset).cleaned()
    assert cleaned.features["label"].int2str(list(cleaned["label"])) == GOLD[::-1]


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (ROWS, {}, "Cannot clean a list"),
        ("nowhere.csv", {}, "no file"),
        (pd.DataFrame(COLUMNS), {"ratr": "id"}, "Did you mean `rater`"),
        (pd.DataFrame({"text": ["a", 1]}), {}, "one type"),
    ],
)
def test_bad_input_says_what_is_wrong(data, options, words):
    with pytest.raises(InputError, match=words):
        labelsieve.clean(data, **options)


def test_a_frame_is_reviewed_with_the_values_that_it_holds(tmp_path):
    rows = [row for row in samples.topics(210) if "weather" not in (row["label"], row["gold"])]
    everything = pd.DataFrame(
        {"text": [row["text"] for row in rows], "label": [r["gold"] == "cooking" for r in rows]}
    )
    frame, test = everything[:100].set_axis(range(500, 600)), everything[100:]
    result = labelsieve.clean(frame, progress=False)

    for row in result.audit(size=np.int64(20)).rows:
        result.decide(row.row, "keep")
    assert (result.audit().answered, result.audit().size) == (20, 20)
    assert result.summary.noise.basis == "audit"
    other = ~frame["label"].iloc[0]
    assert result.decide(np.int64(0), "relabel", other).label == str(other).lower()
    result.decide(1, "drop")
    with pytest.raises(InputError, match="Rows run from 0 to 99"):
        result.decide(frame.index[0], "keep")

    refined = result.refine()
    cleaned = refined.cleaned()
    assert (refined.job.parent_id, cleaned.loc[500, "label"]) == (result.job.id, other)
    assert (501 in cleaned.index, cleaned["label"].dtype) == (False, bool)
    changed = refined.decide(0, "keep")
    assert [each.code for each in refined.warnings][-1:] == ["decisions_changed"]
    refined.undo(changed)
    assert "decisions_changed" not in [each.code for each in refined.warnings]
    assert refined.advice().answer == "too_early"
    with pytest.raises(InputError, match="Cannot test on a list"):
        refined.verdict([])
    assert refined.verdict(test, seeds=2).test_rows == len(test)
    assert "<html" in refined.report(tmp_path / "report.html").read_text()

    result.delete()
    assert not list(tmp_path.glob("data/files/datasets/*"))
    for use in (refined.refine, refined.cleaned, result.audit, lambda: result.decide(0, "keep")):
        with pytest.raises(NotFoundError, match="This result was deleted"):
            use()


def test_an_array_of_predictions_is_used_and_is_no_part_of_the_result(tmp_path):
    frame = pd.DataFrame(COLUMNS).iloc[::-1]  # The classes are then not met in sorted order.
    predictions = pd.get_dummies(GOLD[::-1]) * 0.85 + 0.05
    for given in (predictions.to_numpy(), predictions.iloc[:, ::-1]):
        result = labelsieve.clean(frame, predictions=given)
        assert result.summary.model is None
        flagged = {119 - each.row: each.suggested for each in result.findings(flagged=True)}
        assert flagged == {row: GOLD[row] for row in WRONG_ROWS}
        cleaned = result.cleaned()
        assert [name for name in cleaned if not name.startswith("sieve_")] == list(COLUMNS)
        result.delete()
    for wrong, words in [
        (np.ones((119, 3)), "119 rows of predictions, and 120"),
        (np.ones((120, 2)), "each of the 3 classes"),
        (np.ones((120, 3, 1)), "a row for each row"),
        (np.ones((3, 1200)), "The predictions data cannot be used.* 1,000 columns"),
    ]:
        with pytest.raises(InputError, match=words):
            labelsieve.clean(frame, predictions=wrong)
    assert not list(tmp_path.glob("data/files/datasets/*"))


def test_embeddings_can_be_an_array(tmp_path):
    frame = pd.DataFrame(COLUMNS).assign(text=[f"ticket {row}" for row in range(120)])
    vectors = np.random.default_rng(0).normal(0, 0.1, (120, 3)) + pd.get_dummies(GOLD).to_numpy()
    frame.loc[0, "text"], vectors[0] = "", np.nan
    result = labelsieve.clean(frame, text="text", embeddings=pd.Series(list(vectors)))
    assert result.summary.model is None
    assert list(result.cleaned()["label"]) == GOLD
    result.delete()
    vectors[5] = 0
    for wrong, words in [
        (vectors[1:], "119 rows of embeddings, and 120"),
        (np.ones((120, 2, 3)), "Each row has 1 text"),
        (np.ones(120), "a vector for each row"),
        (vectors, "row 5 .* is all zeros"),
    ]:
        with pytest.raises(LabelsieveError, match=words):
            labelsieve.clean(frame, text="text", embeddings=wrong)
    assert not list(tmp_path.glob("data/files/datasets/*"))


def test_a_result_lists_issues_drops_them_and_merges_classes(tmp_path):
    frame = pd.DataFrame([*ROWS, ROWS[1]])[list(COLUMNS)]
    result = labelsieve.clean(frame, test=frame[["text"]][:1])
    assert [issue.row for issue in result.issues("duplicate", grouped=True)] == [0, 1]
    assert [(row.row, row.cause) for row in result.dropped(drop=["leak", "duplicate"])] == [
        (0, "leak"),
        (120, "duplicate"),
    ]
    assert len(result.map().points) == 121
    assert "Leaks: 1 row" in result._repr_html_()
    merge = result.merge("weather", into="cooking")
    cleaned = result.cleaned(issues=True, drop="leak,duplicate")
    assert (len(cleaned), set(cleaned["label"])) == (119, {"cooking", "football"})
    assert cleaned["sieve_issues"][0] == "duplicate"
    result.undo(merge)
    assert list(result.cleaned()["label"][:120]) == GOLD
    result.delete()
    assert not list(tmp_path.glob("data/files/datasets/*"))
