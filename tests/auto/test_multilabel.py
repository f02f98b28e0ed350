"""`auto` on rows that have any number of classes."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.labels import kind_of
from labelsieve.methods.auto import probe
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, flagged, relabel, topics


def examples_of(texts, has, **more):
    kind = kind_of(
        "multilabel", more.pop("classes", None) or map("c{}".format, range(has.shape[1]))
    )
    labels = kind.numbers_of(has)
    return Examples("multilabel", texts, labels, kind.class_names, label_sets=kind.sets, **more)


def topic_pairs():
    """147 rows of one topic, and then 147 of two."""
    single = topics()
    texts = [text for (text,) in single.texts]
    others = (np.arange(147) * 3 % 49 + (np.arange(147) // 49 + 1) * 49) % 147
    texts += [f"{texts[row]} {texts[other]}" for row, other in enumerate(others)]
    has = single.kind.targets(single.labels) > 0
    both = np.vstack([has, has | has[others]])
    return examples_of([(text,) for text in texts], both, classes=single.classes)


def predicted(rows=600, classes=70, noise=0.15, sharpness=9.0):
    """Rows known only by a model's predictions, and their true labels."""
    random = np.random.default_rng(0)
    has = random.random((rows, classes)) < 1.5 / classes
    has[np.arange(rows), random.integers(classes, size=rows)] = True
    chances = 1 / (1 + np.exp(5 - sharpness * has - random.normal(size=has.shape)))
    truth = examples_of([(f"row {n}",) for n in range(rows)], has, predictions=chances)
    wrong = np.arange(int(noise * rows))
    changes = dict(zip(wrong, truth.kind.corrupted(truth.labels, wrong, random), strict=True))
    return relabel(truth, changes), truth.labels


def test_missing_and_extra_classes_are_named_and_repaired(runtime, tmp_path):
    truth = topic_pairs()
    number = truth.kind.number
    planted = {
        **dict.fromkeys([3, 20, 40], number("cooking|weather")),
        **dict.fromkeys([55, 70, 90], number("weather")),
        150: number("cooking"),
        **dict.fromkeys([250, 280], number("cooking|football|weather")),
    }
    found = detect(relabel(truth, planted | {100: np.nan}), runtime)
    assert planted.keys() <= flagged(found)
    assert len(flagged(found)) <= len(planted) + 2
    assert set(np.flatnonzero(found.repairable)) >= planted.keys() - {150}
    assert found.repairable.sum() <= len(planted)
    assert (found.suggested == truth.labels)[[*planted, 100]].all()
    assert found.reasons[3].startswith("“weather” seems to be extra.")
    assert found.reasons[55].startswith(
        "“football” seems to be missing. “weather” seems to be extra."
    )

    found.save(tmp_path)
    texts = [
        ("Fry the onions in butter. Snow is due tonight.",),
        ("The striker missed a penalty.",),
    ]
    assert (probe.predict(tmp_path, texts, runtime) > 0.5).tolist() == [[1, 0, 1], [0, 1, 0]]


def test_clean_rows_are_left_alone(runtime):
    found = detect(topic_pairs(), runtime)
    assert found.flagged.sum() <= 2
    assert not found.repairable.any()


def test_repairs_may_be_sets_that_no_row_has(runtime):
    examples, truth = predicted()
    found, wrong = detect(examples, runtime), examples.labels != truth
    assert (found.suggested == truth)[found.repairable].mean() > 0.95
    assert found.repairable[wrong].mean() > 0.7
    assert not np.isin(found.suggested[found.repairable], examples.labels).all()
    assert "Your predictions point to" in found.reasons[found.p_wrong.argmax()]
    assert all(map(examples.kind.label, found.suggested)), "No given row is without a class."


@pytest.mark.parametrize("sharpness", [0, 2, 4])
def test_a_weak_model_changes_no_right_label(runtime, sharpness):
    examples, _ = predicted(noise=0, sharpness=sharpness)
    found = detect(examples, runtime)
    assert not found.repairable.any()
    assert (found.skill == "none") == (sharpness == 0)


def test_a_verified_set_stands_however_far_it_is(runtime):
    examples, truth = predicted()
    verified = np.where(np.arange(len(truth)) % 10 == 0, truth, np.nan)
    verified[1] = examples.kind.number(examples.classes[:20])
    found = detect(replace(examples, verified=verified), runtime)
    assert found.repairable[1]
    assert found.suggested[1] == verified[1]
    assert (found.suggested == truth)[found.repairable].mean() > 0.9


def test_a_class_that_is_often_left_out_is_a_pattern(runtime):
    examples, _ = predicted(classes=12, noise=0)
    has = examples.kind.targets(examples.labels) > 0
    rows = np.flatnonzero(has[:, 5] & (has.sum(axis=1) > 1))[:15]
    has[rows, 5] = False
    found = detect(replace(examples, labels=examples.kind.numbers_of(has)), runtime)
    (pattern,) = found.patterns
    assert pattern.description == "Rows where “c5” seems to be missing"
    assert len(set(pattern.members) & set(rows)) >= 13
