import pytest

from labelsieve.checks.junk import find_junk
from tests.auto.helpers import stars, topics
from tests.checks.helpers import examples_of, rows_of

TEXTS = [text for (text,) in (*topics().texts, *stars().texts)]
GERMAN = [
    f"{start} {end}."
    for start in ("Ich koche Suppe", "Wir backen Brot", "Sie spielt Fußball", "Es regnet")
    for end in ("am Wochenende", "jeden Abend", "bei meinen Eltern", "nach der Arbeit", "zu Hause")
]


def junk(texts, labels=None):
    rows = rows_of(examples_of(texts, labels))
    return {issue.example: issue.reason for issue in find_junk(rows)}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[deleted]", "placeholder"),
        ("#DIV/0!", "placeholder"),
        ("Lorem ipsum dolor sit amet", "placeholder"),
        ("<div><br>&nbsp;</div>", "markup"),
        ("https://example.com/a?b=1", "link"),
        ("Ð¿Ñ€Ð¸Ð²ÐµÑ‚", "encoding"),
        ("12345 ???", "no words"),
        ("blah blah blah blah", "repeats"),
        ("sdkjfhskdjfh qwkjehqwk", "gibberish"),
        ("Ich habe heute leider meinen Zug verpasst", "another language"),
        ("今天下午我们去公园散步吧", "another language"),
    ],
)
def test_this_is_junk_however_often_it_occurs(text, reason):
    found = junk([*TEXTS, *[text] * 50])
    assert list(found) == list(range(len(TEXTS), len(TEXTS) + 50))
    assert reason in found[len(TEXTS)]


def test_odd_but_real_texts_are_not():
    real = [
        "Yes",
        "👍",
        ":(",
        "Delightful",
        "<b>The soup was cold</b>",
        "The coach is Wojciechowski",
    ]
    assert junk([*TEXTS, *real]) == {}


@pytest.mark.parametrize(
    "texts",
    [
        [f'<td class="cell-{number}"><br></td>' for number in range(40)],
        [f"{number} + {number * 7} = ?" for number in range(20)],
        [*TEXTS[:100], *GERMAN],
        [(text, "" if row % 2 else text) for row, text in enumerate(TEXTS)],
    ],
    ids=["markup", "sums", "two languages", "an optional column"],
)
def test_what_is_usual_in_a_dataset_is_not_junk(texts):
    assert junk(texts) == {}


def test_nor_is_what_makes_a_class():
    texts = [f"{text} {number}" for number in range(2) for text in TEXTS]
    links = [f"https://example.com/{number}" for number in range(15)]
    assert len(junk([*texts, *links])) == 15
    assert junk([*texts, *links], [0] * len(texts) + [1] * 15) == {}


def test_the_reason_says_which_text_of_a_pair_is_junk():
    pairs = [(text, text) for text in TEXTS]
    assert junk([(TEXTS[0], "null"), *pairs]) == {0: "Text 2 is a placeholder."}
