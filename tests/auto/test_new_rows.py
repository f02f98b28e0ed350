"""New rows against earlier ones, through the detector and the real encoder."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.labels import kind_of
from labelsieve.methods import auto
from labelsieve.methods.interface import EarlierExamples, MethodInput
from labelsieve.schemas.methods import AutoOptions
from tests.auto.helpers import TOPICS, extend, flagged, flip, pairs, relabel, stars, topics

MUSIC = [
    f"The {who} played {what} at the concert."
    for who in ("violinist", "pianist", "orchestra", "guitarist")
    for what in ("a sonata", "a symphony", "a slow melody")
]


def parted(examples, every=5):
    new = np.arange(len(examples)) % every == 0
    return examples.take(np.flatnonzero(~new)), examples.take(np.flatnonzero(new))


def against(earlier, new, runtime, decided=None, ages=None):
    labels = np.full(len(earlier), np.nan)
    labels[list(decided or ())] = list((decided or {}).values())
    ages = np.zeros(len(earlier), int) if ages is None else ages
    history = EarlierExamples(replace(earlier, classes=new.classes), ages, labels, 0)
    return auto.detect(MethodInput(new, history=history), AutoOptions(), runtime)


def as_sets(examples):
    kind = kind_of("multilabel", examples.classes)
    labels = kind.numbers_of(examples.kind.targets(examples.labels) > 0)
    return replace(examples, task="multilabel", labels=labels, label_sets=kind.sets)


@pytest.mark.parametrize(
    "examples",
    [flip(topics(), [10]), relabel(stars(), {10: 5}), pairs([10]), as_sets(flip(topics(), [10]))],
    ids=["classes", "scores", "mined pairs", "multi-label"],
)
def test_a_wrong_label_is_found_among_new_rows_and_alone(examples, runtime):
    earlier, new = parted(examples)
    assert flagged(against(earlier, new, runtime)) == {2}
    assert flagged(against(earlier, new.take(np.array([2])), runtime)) == {0}
    assert flagged(against(earlier, new.take(np.array([3])), runtime)) == set()


def test_new_rows_do_not_vouch_for_each_other(runtime):
    examples = topics()
    baking = np.array(["Bake" in text or "Knead" in text for (text,) in examples.texts])
    new = baking | (np.arange(len(examples)) % 5 == 0)
    new[np.flatnonzero(baking)[::3]] = False
    examples = relabel(examples, dict.fromkeys(np.flatnonzero(baking & new), 1))
    found = against(*(examples.take(np.flatnonzero(part)) for part in (~new, new)), runtime)
    assert np.array_equal(found.flagged, baking[new])


def test_clean_rows_are_not_repaired_for_the_noise_of_the_earlier_ones(runtime):
    earlier, new = parted(topics())
    found = against(flip(earlier, range(0, len(earlier), 3)), new, runtime)
    assert found.p_wrong.mean() < found.reference.noise / 3
    assert not found.repairable.any()


def test_a_new_topic_under_an_old_class_is_reported_and_left_alone(runtime):
    earlier, new = parted(topics())
    found = against(earlier, extend(new, [(text, 2) for text in MUSIC]), runtime)
    (topic,) = found.reference.new_topics
    members = [each.example for each in found.checks.issues if each.group == topic.group]
    assert members == list(range(len(new), len(new) + len(MUSIC)))
    assert not found.flagged.any()


def test_an_old_topic_that_has_become_common_is_a_shift_and_no_drift(runtime):
    examples = topics()
    new = (examples.labels == 0) & (np.arange(len(examples)) % 3 == 0)
    found = against(*(examples.take(np.flatnonzero(part)) for part in (~new, new)), runtime)
    assert found.reference.new_topics == []
    assert (found.reference.shifts[0].name, found.reference.shifts[0].share) == ("cooking", 1)


def test_a_renamed_class_is_reported_with_its_old_name(runtime):
    earlier, new = parted(topics())
    new = replace(new, labels=np.where(new.labels == 2, 3, new.labels))
    found = against(earlier, replace(new, classes=(*new.classes, "climate")), runtime)
    (climate,) = found.reference.new_classes
    assert (climate.name, climate.rows, climate.resembles) == ("climate", 10, "weather")
    assert not found.flagged.any()
    assert np.array_equal(found.suggested, new.labels)


@pytest.mark.parametrize(
    ("examples", "change"),
    [(topics(), lambda labels: (labels + 1) % 3), (stars(), lambda labels: 20 * labels)],
    ids=["renumbered classes", "another scale"],
)
def test_labels_that_mean_something_else_are_not_repaired(examples, change, runtime):
    earlier, new = parted(examples)
    new = replace(new, labels=change(new.labels))
    found = against(earlier, new, runtime)
    assert found.flagged.all()
    assert not found.repairable.any()
    assert found.smoothed is None or np.array_equal(found.smoothed, new.labels)
    assert "labels_disagree" in runtime.report.warnings


def test_two_classes_that_have_changed_places_are_not_repaired(runtime):
    examples = topics()
    new = (np.arange(len(examples)) % 4 == 0) | (examples.labels == 2) & (np.arange(147) % 4 > 1)
    earlier, new = (examples.take(np.flatnonzero(part)) for part in (~new, new))
    new = replace(new, labels=np.array([1.0, 0, 2])[new.labels.astype(int)])
    found = against(earlier, new, runtime)
    assert np.array_equal(found.flagged, new.labels < 2)
    assert not found.repairable.any()
    assert "labelled “football” or “cooking” disagree" in runtime.report.warnings["labels_disagree"]


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        ("The hotel view: Pretty good.", [False, False]),
        ("The hotel bed: Lovely.", [True, True]),
        ("Roast the onions with butter and salt.", [True, False]),
    ],
    ids=["doubtful", "plainly wrong", "of a swapped class"],
)
def test_swapped_classes_cause_no_unsafe_repair_of_another(text, repaired, runtime):
    hotels, classes = stars(), (*TOPICS, "bad", "fair", "good")
    rated = zip((each for (each,) in hotels.texts), hotels.labels // 2 + 3, strict=True)
    earlier, new = parted(extend(topics(), list(rated), classes=classes), every=3)
    earlier = flip(earlier, range(0, len(earlier), 12))
    new = extend(new, [(text, classes.index("fair"))])
    swapped = replace(new, labels=np.where(new.labels < 2, 1 - new.labels, new.labels))
    found = [against(earlier, rows, runtime).repairable for rows in (new, swapped)]
    assert [each[-1] for each in found] == repaired
    assert not any(each[:-1].any() for each in found)


def test_the_searches_for_drift_and_the_map_report_progress(runtime):
    against(*parted(topics()), replace(runtime, threads=1))
    assert runtime.report.stages["finding similar rows"] == [1, 1, 1]


def test_a_decision_on_the_same_text_beats_the_model(runtime):
    earlier = relabel(topics(), {0: 1})
    new = relabel(earlier.take(np.array([0, 60, 120])), {2: 0})
    found = against(earlier, new, runtime, decided={0: 1, 60: 2})
    assert found.suggested.tolist() == [1, 2, 2]
    assert found.flagged.tolist() == [False, True, True]
    assert found.repairable[1]


def test_the_newest_decision_holds_and_two_of_one_age_change_nothing(runtime):
    earlier = topics().take(np.append(np.arange(147), [0, 60]))
    ages = np.append(np.arange(148) < 147, 1).astype(int)
    new = relabel(earlier.take(np.array([0, 60])), {1: 0})
    found = against(earlier, new, runtime, {0: 0, 147: 2, 60: 1, 148: 2}, ages)
    assert (found.suggested[0], found.repairable.tolist()) == (2, [True, False])


def test_a_decision_does_not_repair_a_new_class_away(runtime):
    new = replace(topics().take(np.array([0])), labels=np.array([3.0]), classes=(*TOPICS, "soup"))
    assert not against(topics(), new, runtime, {0: 0}).flagged.any()


def test_a_new_test_row_is_flagged_but_never_repaired(runtime):
    earlier, new = parted(flip(topics(), [10, 60, 110, 120]))
    found = against(earlier, replace(new, held_out=np.arange(len(new)) == 2), runtime)
    assert flagged(found) == {2, 12, 22, 24}
    assert np.flatnonzero(found.repairable).tolist() == [12, 22, 24]
    assert found.checks.held_out.flagged == 1
