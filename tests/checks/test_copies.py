import numpy as np
import pytest

from labelsieve.checks.duplicates import find_duplicates
from labelsieve.checks.leaks import describe_held_out, find_leaks
from tests.auto.helpers import topics
from tests.checks.helpers import examples_of, rows_of

TEXT = "My new card has still not arrived after 10 days."
LONG = " ".join(text for (text,) in topics().texts)


def duplicates(texts, labels=None):
    return list(find_duplicates(rows_of(examples_of(texts, labels))))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (TEXT, f"  {TEXT.upper()}!"),
        (TEXT, TEXT.replace("arrived", "arived")),
        (TEXT, TEXT.replace("has still", "hasstill")),
        (TEXT, f"Hi, {TEXT} Thanks."),
        (TEXT, TEXT.replace("still ", "")),
        (LONG, LONG.replace("derby", "friendly")),
        ("我的新银行卡过了十天还没有寄到家里来", "我的新银行卡过了十天还没有寄到家里来。吗"),
        ((TEXT, "Where is it?"), (TEXT.lower(), "Where is it")),
    ],
    ids=range(8),
)
def test_these_are_copies(first, second):
    assert [issue.group for issue in duplicates([first, second])] == [0, 0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (TEXT, TEXT.replace("10", "12")),
        (TEXT, TEXT.replace("card", "cash")),
        ("It costs 1.5 euros in all the shops", "It costs 15 euros in all the shops"),
        ("What a day it has been :)", "What a day it has been :("),
        ("???", "..."),
        ((LONG, "It is raining."), (LONG, "The soup is hot.")),
        (("A dog runs.", "An animal runs."), ("An animal runs.", "A dog runs.")),
    ],
    ids=range(7),
)
def test_these_are_not(first, second):
    assert duplicates([first, second]) == []


def test_one_word_that_changes_the_label_makes_no_copy():
    assert duplicates([TEXT, TEXT.replace("not ", "")], [0, 1]) == []
    conflict, _ = duplicates([TEXT, f"{TEXT} Thanks."], [0, 1])
    assert conflict.reason == "It has nearly the same text as another row. Their labels differ."


def test_a_template_makes_no_copies():
    texts = [f"{TEXT * 20} Text: {text} Answer in one word." for (text,) in topics().texts]
    found = duplicates([*texts, texts[5].replace("Simmer the soup until", "Simer the soup until")])
    assert [issue.example for issue in found] == [5, len(texts)]


def test_twenty_thousand_copies_are_one_set():
    found = duplicates(["Something else.", *[TEXT] * 20_000])
    assert len(found) == 20_000
    assert {(issue.group, issue.score) for issue in found} == {(1, 1)}


def test_small_edits_do_not_chain_unlike_texts():
    words = [f"word{number}" for number in range(400)]
    found = duplicates([" ".join(words[at : at + 9]) for at in range(390)])
    assert len(found) > 300
    assert np.bincount([issue.group for issue in found]).max() < 20


def test_a_leak_points_at_its_training_row_and_flatters_the_score():
    texts = [f"{TEXT} Thanks.", "Twice in the test set.", "Twice in the test set.", "New.", TEXT]
    held_out = np.array([True, True, True, True, False])
    examples = examples_of(texts, [0, 0, 1, 1, 0], held_out=held_out)
    rows = rows_of(examples, predictions=examples.kind.targets(np.zeros(5)))

    assert [(issue.example, issue.group) for issue in find_leaks(rows)] == [(0, 4)]
    assert [issue.group for issue in find_duplicates(rows)] == [4, 1, 1, 4]
    assert describe_held_out(rows, np.arange(5) > 2).model_dump() == {
        "rows": 4,
        "flagged": 1,
        "leaks": 1,
        "measure": "accuracy",
        "score": 0.5,
        "score_without_leaks": pytest.approx(1 / 3),
    }
