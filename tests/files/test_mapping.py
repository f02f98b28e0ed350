import random

import pytest

from labelsieve import files
from labelsieve.schemas.tables import Mapping
from tests.support.files import codes, mapping_of, refusal

N = 120
draw = random.Random(0)
KINDS = {
    "T": [f"This is ticket number {n} about my account" for n in range(N)],
    "C": [draw.choice(["billing", "login", "shipping"]) for _ in range(N)],
    "B": [draw.randint(0, 1) for _ in range(N)],
    "S": [draw.randint(1, 5) for _ in range(N)],
    "F": [round(draw.uniform(0, 5), 2) for _ in range(N)],
    "N": [draw.randint(-4, 4) for _ in range(N)],
    "H": [draw.randint(0, 1000) for _ in range(N)],
    "I": list(range(N)),
    "K": [f"T-{n}" for n in range(N)],
    "D": [f"2024-03-{n % 28 + 1:02} 10:00:00" for n in range(N)],
    "W": [f"Mon Apr 06 22:{n % 60:02}:{n // 60:02} PDT 2009" for n in range(N)],
    "P": [f"( ( This ( is ( ticket {n} ) ) ) ( about ( my account ) ) )" for n in range(N)],
    "V": [draw.choice(["1.1", "1.10", "2.3"]) for _ in range(N)],
    "M": [draw.choice(["3", "8", "20", "27", "0", "8,20"]) for _ in range(N)],
    "1": [1] * N,
    "E": [""] * N,
}


def table_of(desk, header):
    """Each column is given as `name:kind`."""
    pairs = (column.split(":") for column in header.split(","))
    return desk.columns(**{name: KINDS[kind] for name, kind in pairs})


@pytest.mark.parametrize(
    ("header", "expected", "notices"),
    [
        ("id:I,created_at:D,text:T,label:C", "text>label>class", ""),
        ("idx:I,sentence1:T,sentence2:T,score:F", "sentence1,sentence2>score>score", ""),
        ("hypothesis:T,premise:T,gold_label:C", "premise,hypothesis>gold_label>class", ""),
        (
            "qid1:H,qid2:H,question1:T,question2:T,is_duplicate:B",
            "question1,question2>is_duplicate>class",
            "",
        ),
        (
            "Quality:B,#1 ID:H,#2 ID:H,#1 String:T,#2 String:T",
            "#1 String,#2 String>Quality>class",
            "",
        ),
        ("source:T,target:T,score:F", "source,target>score>score", ""),
        ("text_a:T,text_b:T,label:1", "text_a,text_b>label>class", ""),
        ("user_id:S,reviewText:T,stars:S,year:S", "reviewText>stars>score", "task"),
        ("ticket:K,utterance:T,intent:C,rater:C,confidence:F", "utterance>intent>class", ""),
        ("gold:C,verified:C,text:T,label:C,sieve_given:C,sieve_p_wrong:F", "text>label>class", ""),
        ("text:T,category:C,confidence_score:F,predicted_label:C", "text>category>class", ""),
        ("Nr:I,Anliegen:T,Bereich:C", "Anliegen>Bereich>class", ""),
        ("Class Index:S,Title:T,Description:T", "Title>Class Index>class", "text task"),
        ("text_a:E,text_b:T,label:C", "text_b>label>class", "text"),
        ("title:T,text:T,label:C", "text>label>class", "text"),
        ("text:T,label:C,category:C", "text>label>class", "label"),
        (
            "genre:C,sentence1_parse:P,sentence2_parse:P,sentence1:T,sentence2:T,label1:C,"
            "gold_label:C",
            "sentence1,sentence2>gold_label>class",
            "text label",
        ),
        ("column_1:B,column_2:W,column_3:T", "column_3>column_1>class", ""),
        ("text:T,true_label:C,predicted_label:C", "text>true_label>class", "label"),
        ("text:T,label:E,category:C", "text>category>class", "label"),
        ("text:T,label_id:B,label_name:C", "text>label_name>class", "label"),
        ("text:T,is_sarcastic:B,country:C", "text>is_sarcastic>class", ""),
        ("Anliegen:T,Bereich:C,Jahr:S", "Anliegen>Bereich>class", ""),
        ("text:T,category:V", "text>category>class", "task"),
        ("text:T,labels:M", "text>labels>score", "task"),
        ("text:T,label:S", "text>label>class", "task"),
        ("text:T,label:N", "text>label>score", "task"),
        ("text:T,label:H", "text>label>score", "task"),
        ("text:T,score:H", "text>score>score", ""),
        ("text_a:T,text_b:T,label:S", "text_a,text_b>label>score", "task"),
    ],
)
def test_guesses(desk, header, expected, notices):
    mapping, said = files.resolve_mapping(table_of(desk, header).profile, Mapping())
    assert f"{','.join(mapping.text)}>{mapping.label}>{mapping.task}" == expected
    assert codes(said) == [f"{role}_guessed" for role in notices.split()]
    assert all(f"`{role}`" in n.message for role, n in zip(notices.split(), said, strict=True))
    assert mapping == Mapping(text=mapping.text, label=mapping.label, task=mapping.task)


@pytest.mark.parametrize(
    "others",
    [
        "id:I",
        "user_id:S",
        "position:I",
        "code:K",
        "sent:D",
        "ts:F",
        "userid:S",
        "Kundennummer:S",
        "sent:W",
    ],
)
def test_an_id_or_a_time_is_never_the_label(desk, others):
    table = table_of(desk, f"{others},text:T")
    assert refusal(mapping_of, table).code == "no_label_column"
    assert files.resolve_text(table.profile, Mapping()) == (["text"], [])


def test_a_column_with_a_role_is_not_guessed_for_another(desk):
    mapping = mapping_of(table_of(desk, "text:T,label:C,topic:C"), verified="Label")
    assert (mapping.label, mapping.verified) == ("topic", "label")


def test_what_was_asked_is_kept_without_comment(desk):
    asked = Mapping(text=["title"], label="label", task="score")
    profile = table_of(desk, "title:T,text:T,label:S,stars:S").profile
    assert files.resolve_mapping(profile, asked) == (asked, [])


@pytest.mark.parametrize("role", ["text", "label", "gold", "predictions"])
def test_a_misspelt_column_gets_the_nearest_match(desk, role):
    table = table_of(desk, "text:T,category:C")
    assert 'Did you mean "category"?' in refusal(mapping_of, table, **{role: "catgory"}).message


@pytest.mark.parametrize(
    "asked",
    [
        {"text": "label", "label": "label"},
        {"text": ["text", "text"]},
        {"gold": "topic", "verified": "topic"},
        {"label": "sieve_given"},
    ],
)
def test_roles_that_clash_are_refused(desk, asked):
    table = table_of(desk, "text:T,label:C,topic:C,sieve_given:C")
    assert refusal(mapping_of, table, **asked).code == "invalid_mapping"
