import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from labelsieve import files
from tests.support.files import LABELS, TEXTS, TOPICS, codes, lines, read, refusal

nan = np.nan


def test_spellings_merge_under_the_commonest(desk):
    found = read(desk.columns(text=TEXTS, label=["BILLING", " login", "shipping\xa0", *LABELS[3:]]))
    assert found.examples.classes == TOPICS
    assert_array_equal(found.examples.labels, [0, 1, 2] * 8)
    assert codes(found.warnings) == ["merged_classes"]


def test_numbers_merge_only_where_they_cannot_be_two_codes(desk):
    labels = [1, 1.0, "1", "1.1", "1.10", "007", 7, 10] * 3
    found = read(desk.columns("jsonl", text=TEXTS, label=labels), task="class")
    assert found.examples.classes == ("1", "1.1", "1.10", "007", "7", "10")


def test_na_is_a_class_and_is_pointed_out(desk):
    found = read(desk.columns(text=TEXTS, label=["NA", "EU"] * 12))
    assert (found.examples.classes, codes(found.warnings)) == (
        ("EU", "NA"),
        ["placeholder_classes"],
    )


def test_gaps_and_tiny_classes(desk):
    texts, labels = [" ", "a\x00\ud83d\r\nb", *TEXTS[2:]], ["gone", None, "rare", *LABELS[3:]]
    table = desk.columns("jsonl", text=texts, label=labels)
    found = read(table)
    assert_array_equal(found.rows, range(1, 24))
    assert found.examples.texts[0] == ("a\ufffd\ufffd\nb",)
    assert found.examples.classes == ("billing", "login", "rare", "shipping")
    assert_array_equal(found.examples.labels[:2], [nan, 2])
    assert codes(found.warnings) == ["tiny_classes", "empty_labels", "empty_texts"]
    assert files.read_texts(table, ["text"])[1] == found.examples.texts


@pytest.mark.parametrize(
    ("cells", "scores", "warnings"),
    [
        (["0,862", "1,250"], [0.862, 1.25], []),
        (["0.5", "1,5"], [0.5, 1.5], []),
        (["−1.5", "+2e-1"], [-1.5, 0.2], []),
        (["1.234,5", "1 000,5"], [1234.5, 1000.5], []),
        (["85%", "0.5"], [0.85, 0.5], []),
        (["1,234", "0.5"], [1234, 0.5], ["decimal_guessed"]),
        (["1.234", "950"], [1234, 950], ["decimal_guessed"]),
        (["1.234", "2.500"], [1.234, 2.5], ["decimal_guessed"]),
    ],
)
def test_scores(desk, cells, scores, warnings):
    found = read(
        desk.open(lines([["text", "score"], *zip(TEXTS, cells * 12, strict=True)], ";")),
        task="score",
    )
    assert_allclose(found.examples.labels, scores * 12)
    assert codes(found.warnings) == warnings


def test_the_decimal_option_settles_it(desk):
    content = lines([["text", "score"], *zip(TEXTS, ["1,234", "950"] * 12, strict=True)], "\t")
    for decimal, score in ((",", 1.234), (".", 1234)):
        assert read(desk.open(content, decimal=decimal), task="score").examples.labels[0] == score


def test_a_few_words_among_scores_are_empty_and_many_are_refused(desk):
    scores = [n / 4 for n in range(24)]
    found = read(desk.columns(text=TEXTS, label=["ca. 3", "NA", *scores[2:]]))
    assert_array_equal(found.examples.labels[:3], [nan, nan, 0.5])
    assert codes(found.warnings) == ["not_numbers", "empty_labels"]
    error = refusal(read, desk.columns(text=TEXTS, label=["(0.5)"] * 8 + scores[8:]))
    assert (error.code, '"(0.5)"' in error.message) == ("not_numbers", True)


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        ([""] * 5 + LABELS[5:], "too_few_rows"),
        ([f"c{n // 2}" for n in range(24)], "too_few_rows"),
        (["a", "A"] * 12, "one_class"),
        (["3.5", "3.50"] * 12, "constant_scores"),
    ],
)
def test_labels_that_cannot_be_checked_are_refused(desk, labels, code):
    assert refusal(read, desk.columns(text=TEXTS, label=labels)).code == code


@pytest.mark.parametrize(
    "classes", [("1", "0"), ("True", "False"), ("yes", "no"), ("match", "not match")]
)
def test_pairs_of_one_class_get_its_opposite(desk, classes):
    table = desk.columns(text_a=TEXTS, text_b=TEXTS, label=[classes[0]] * 24, gold=classes * 12)
    found = read(table, gold="gold")
    assert (found.examples.classes, found.warnings) == (classes, [])
    assert_array_equal(found.examples.labels, [0] * 24)
    assert_array_equal(found.gold, [0, 1] * 12)


def test_the_other_roles(desk):
    roles = {
        "verified": ["Login", "", "other"] * 8,
        "gold": ["login", "", "other"] * 8,
        "confidence": ["0.5", "", "2"] * 8,
        "group": ["a", "", "a"] * 8,
        "rater": ["x", "", "y"] * 8,
    }
    found = read(desk.columns(text=TEXTS, label=LABELS, **roles), **{role: role for role in roles})
    examples = found.examples
    assert (examples.classes, examples.rater_names) == (TOPICS, ("x", "y"))
    assert_array_equal(examples.verified[:3], [1, nan, nan])
    assert_array_equal(found.gold[:3], [1, nan, 3])
    assert_array_equal(examples.confidence[:3], [0.5, nan, 2])
    assert_array_equal(examples.groups[:6], [0, 1, 0, 0, 2, 0])
    assert_array_equal(examples.raters[:3], [0, -1, 1])
    assert codes(found.warnings) == ["unknown_classes"] * 2


def test_predictions_are_put_in_the_order_of_the_classes(desk):
    columns = {"p_spam": [0.25] * 24, "p_not_spam": [0.75] * 24, "logit_spam": [-1] * 24}
    table = desk.columns(text=TEXTS, label=["spam", "not_spam"] * 12, **columns)
    examples = read(table, predictions=["p_spam", "p_not_spam"]).examples
    assert examples.classes == ("not_spam", "spam")
    assert_allclose(examples.predictions, [[0.75, 0.25]] * 24)
    for names in (["p_spam"], ["logit_spam", "p_not_spam"]):
        assert refusal(read, table, predictions=names).code == "invalid_predictions"


def test_a_second_file_is_numbered_like_the_first(desk):
    like = read(desk.columns(text=TEXTS, label=LABELS)).examples
    found = read(desk.columns(text=TEXTS[:2], label=["Shipping", "other"]), like=like)
    assert found.examples.classes == TOPICS
    assert_array_equal(found.examples.labels, [2, nan])
    pairs = desk.columns(text_a=TEXTS, text_b=TEXTS, label=LABELS)
    assert refusal(read, pairs, like=like).code == "datasets_differ"
    assert (
        refusal(read, desk.columns(text=TEXTS, label=["x"] * 24), like=like).code == "too_few_rows"
    )
