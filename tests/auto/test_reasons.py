"""Reasons name the words that point to a suggestion, and patterns what flagged rows share."""

from dataclasses import replace

import numpy as np

from tests.auto.helpers import detect, flagged, flip, pairs, relabel, stars, topics


def test_a_reason_names_the_rows_own_words_that_point_to_the_suggestion(runtime):
    found = detect(flip(topics(), {3, 60, 120}), runtime)
    assert topics().texts[3] == ("Simmer the soup with salt and pepper.",)
    assert "“simmer”, “soup” and “salt” go with “cooking” in other rows." in found.reasons[3]
    assert "“the”" not in found.reasons[3] + found.reasons[60] + found.reasons[120]


def test_a_scores_reason_says_which_way_its_words_point(runtime):
    found = detect(relabel(stars(), {2: 5, 60: 1}), runtime)
    assert "“horrible”" in found.reasons[2]
    assert "score lower." in found.reasons[2]
    assert "score higher." in found.reasons[60]


def test_a_pairs_reason_says_where_its_texts_differ(runtime):
    found = detect(pairs({3}), runtime)
    assert "They share 1 of 12 words, and differ in “striker”, " in found.reasons[3]


def test_scattered_errors_form_no_pattern(runtime):
    assert detect(flip(topics(), range(0, 147, 6)), runtime).patterns == []


def test_a_keyword_that_a_rule_keys_on_is_named(runtime):
    ruled = [row for row in range(49, 147) if row % 9 == 0]
    texts = [(f"Hot: {t}",) if row in ruled else (t,) for row, (t,) in enumerate(topics().texts)]
    examples = relabel(replace(topics(), texts=texts), dict.fromkeys(ruled, 0))
    predictions = 0.01 + 0.97 * np.eye(3)[topics().labels.astype(int)]
    found = detect(replace(examples, predictions=predictions), runtime)
    assert flagged(found) == set(ruled)
    pattern = found.patterns[0]
    assert pattern.description == "Rows with “hot” that are labelled “cooking”"
    assert pattern.members.tolist() == ruled


def test_a_pair_of_classes_and_a_rater_are_named(runtime):
    wrong = list(range(0, 49, 5))
    raters = np.where(np.isin(np.arange(147), [*wrong, 70, 130]), 0, 1)
    examples = relabel(topics(), dict.fromkeys(wrong, 1))
    found = detect(replace(examples, raters=raters, rater_names=("rule 7", "rule 8")), runtime)
    assert {p.description: p.members.tolist() for p in found.patterns} == {
        "Labels from “rule 7”": wrong,
        "Rows labelled “football” that look like “cooking”": wrong,
    }
