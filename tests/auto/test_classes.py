from dataclasses import replace

import numpy as np
import pytest

from labelsieve.methods.auto import sampling
from tests.auto.helpers import detect, extend, flagged, flip, pairs, relabel, topics

WRONG = {3, 60, 120}


def test_clean_labels_are_left_alone(runtime):
    found = detect(topics(), runtime)
    assert flagged(found) == set()
    assert np.array_equal(found.suggested, topics().labels)
    assert runtime.report.warnings == {}


def test_wrong_labels_are_flagged_repaired_and_explained(runtime):
    found = detect(flip(topics(), WRONG), runtime)
    assert flagged(found) == WRONG == set(np.flatnonzero(found.repairable))
    assert np.array_equal(found.suggested, topics().labels)
    assert found.reasons[3].startswith("It reads like the rows labelled “cooking”, not “weather”. ")
    assert found.reasons[3].endswith(" 5 of its 5 nearest rows point the same way.")
    assert {row for row, reason in enumerate(found.reasons) if reason} == WRONG
    assert set(found.neighbours[3]) <= set(range(49)) - {3}
    assert runtime.report.stages["checking labels"][-1] == 1


def test_there_is_no_quota_on_flags(runtime):
    wrong = set(range(0, 147, 5))
    found = flagged(detect(flip(topics(), wrong), runtime))
    assert len(found ^ wrong) <= 2


def test_a_seed_fixes_the_answer(runtime):
    first, second = (detect(flip(topics(), WRONG), runtime) for _ in range(2))
    assert np.array_equal(first.p_wrong, second.p_wrong)


def test_an_empty_label_gets_a_suggestion_and_no_flag(runtime):
    found = detect(relabel(topics(), {5: np.nan, 140: np.nan}), runtime)
    assert found.suggested[[5, 140]].tolist() == [0, 2]
    assert found.p_wrong[[5, 140]].tolist() == [0, 0]
    assert flagged(found) == set()


def test_a_tiny_class_is_never_flagged(runtime):
    examples = replace(flip(topics(), WRONG), classes=(*topics().classes, "odd", "unused"))
    found = detect(relabel(examples, {10: 3, 70: 3}), runtime)
    assert flagged(found) == WRONG


def test_a_rare_class_with_its_own_texts_is_kept(runtime):
    music = [(f"She plays the {name} in the band.", 3) for name in ("harp", "drum", "tuba", "oboe")]
    examples = extend(flip(topics(), WRONG), music, classes=(*topics().classes, "music"))
    assert flagged(detect(examples, runtime)) == WRONG


def test_a_class_that_cannot_be_learnt_is_not_flagged_away(runtime):
    odd = set(range(4, 147, 24))
    examples = replace(flip(topics(), range(0, 147, 6)), classes=(*topics().classes, "odd"))
    found = detect(relabel(examples, dict.fromkeys(odd, 3)), runtime)
    assert len(flagged(found) & odd) < len(odd) / 2
    assert not found.repairable[list(odd)].any()
    assert "“odd”" in runtime.report.warnings["unlearnt_classes"]


def test_the_wrong_copies_of_a_text_are_flagged(runtime):
    soup, rain = topics().texts[0][0], "Drizzle and low cloud will linger all day."
    copies = [(soup, 0), (soup.upper(), 1), (rain, 1), (rain, 1), (rain, 1)]
    found = detect(extend(topics(), copies), runtime)
    assert flagged(found) == {148, 149, 150, 151}
    assert "same text" in found.reasons[148]
    assert "same text" not in found.reasons[149]
    assert runtime.report.warnings["conflicting_duplicates"].startswith("3 rows")


def test_copies_outvote_one_another_where_the_text_says_nothing(runtime):
    copies = [("Number 4711.", label) for label in (1, 1, 1, 1, 2)]
    found = detect(extend(topics(), copies), runtime)
    assert flagged(found) == {151}
    assert found.suggested[151] == 1


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_are_reported_and_not_flagged(runtime, seed):
    labels = np.random.default_rng(seed).permutation(topics().labels)
    found = detect(replace(topics(), labels=labels), runtime)
    assert flagged(found) == set()
    assert "unlearnable_labels" in runtime.report.warnings


def test_a_group_cannot_vouch_for_itself(runtime):
    starts = np.arange(147) // 7
    examples = replace(topics(), labels=(starts % 3).astype(float), classes=("a", "b", "c"))
    assert detect(examples, runtime).details["learnable"]
    assert not detect(replace(examples, groups=starts), runtime).details["learnable"]


@pytest.mark.parametrize(
    "change", [{"groups": np.zeros(147, int)}, {"texts": [("The same.",)] * 147}]
)
def test_rows_that_are_all_left_out_together_teach_nothing(runtime, change):
    found = detect(replace(topics(), **change), runtime)
    assert flagged(found) == set()
    assert np.isfinite(found.p_wrong).all()
    assert "unlearnable_labels" in runtime.report.warnings


def test_groups_and_copies_are_linked_through_each_other():
    examples = extend(topics(), [(topics().texts[0][0], 0)])
    groups = np.arange(148)
    groups[[0, 50]], groups[[147, 100]] = 1000, 2000
    folds = sampling.plan_sampling(replace(examples, groups=groups), seed=0).folds
    assert len(set(folds[[0, 50, 147, 100]])) == 1
    assert len(set(folds)) > 10


def test_a_pair_and_its_mirror_image_share_a_fold():
    texts = [*pairs(()).texts, *(pair[::-1] for pair in pairs(()).texts)]
    folds = sampling.plan_sampling(
        replace(pairs(()), texts=texts, labels=np.zeros(294)), seed=0
    ).folds
    assert np.array_equal(folds[:147], folds[147:])


def test_a_row_of_the_other_class_leaves_pairs_mined(runtime):
    examples = replace(pairs(WRONG), labels=np.ones(147), classes=("different", "same"))
    found = detect(relabel(examples, {3: 0}), runtime)
    assert flagged(found) == WRONG - {3}
    assert found.suggested[60] == 0


def test_rows_beyond_the_sample_are_judged_too(runtime, monkeypatch):
    monkeypatch.setattr(sampling, "_TUNED", replace(sampling._TUNED, max_rows=70))
    examples = flip(topics(), range(0, 147, 15))
    outside = set(range(0, 147, 15)) - set(sampling.plan_sampling(examples, 0).sample)
    assert outside
    assert outside <= flagged(detect(examples, runtime))


def test_classes_of_pairs(runtime):
    examples = pairs(mismatched=range(0, 147, 2))
    truth = (np.arange(147) % 2 == 0).astype(float)
    found = detect(relabel(replace(examples, labels=truth), {8: 0, 31: 1}), runtime)
    assert flagged(found) == {8, 31}


def test_mined_pairs_need_no_second_class(runtime):
    assert flagged(detect(pairs(WRONG), runtime)) == WRONG
    assert "mined_pairs" in runtime.report.warnings
    assert flagged(detect(pairs(()), runtime)) == set()
