"""Crowds: a row for each rating, a column for each, and tools' exports with several answers."""

import json
import random
from statistics import median

import numpy as np
import pytest

from labelsieve import files
from labelsieve.files.conventions.argilla import OWN_USER
from labelsieve.files.mapping.votes import majority
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    ADDED,
    FORMATS,
    LABELS,
    TEXTS,
    TOPICS,
    clean,
    codes,
    lines,
    mapping_of,
    read,
    refusal,
    relabel,
    workbook,
)

RATERS = ("ann", "bo", "cy")
# In every fourth item the first rater dissents.
VOTES = [[TOPICS[(n + (n % 4 == 0)) % 3], LABELS[n], LABELS[n]] for n in range(24)]
STARS = [[1 + n % 5, 1 + n % 5, min(5, 2 + n % 5)] for n in range(24)]


def long_columns(votes=VOTES, names=("item", "text", "rater", "label")):
    """Rater by rater, so that an item's rows lie apart."""
    rows = [(f"i{n}", TEXTS[n], RATERS[r], votes[n][r]) for r in range(3) for n in range(24)]
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def wide_columns(votes=VOTES, names=("rater_1", "rater_2", "rater_3")):
    return {"text": TEXTS} | dict(zip(names, map(list, zip(*votes, strict=True)), strict=True))


def label_studio(votes=VOTES, kind="choices"):
    def annotation(rater, vote):
        value = {kind: [vote] if kind == "choices" else vote}
        result = {"from_name": "topic", "to_name": "text", "type": kind, "value": value}
        return {"completed_by": rater, "ground_truth": False, "result": [result]}

    return [
        {
            "data": {"text": text},
            "annotations": [annotation(*each) for each in zip(RATERS, own, strict=False)],
        }
        for text, own in zip(TEXTS, votes, strict=True)
    ]


def argilla(votes=VOTES):
    def responses(own):
        return [{"value": v, "user_id": r} for r, v in zip(RATERS, own, strict=True)]

    pairs = zip(TEXTS, votes, strict=True)
    return [{"fields": {"text": t}, "responses": {"topic": responses(own)}} for t, own in pairs]


def flat_argilla(votes=VOTES):
    about = {"topic.responses.users": RATERS, "topic.responses.status": ["submitted"] * 3}
    return [{"text": t, "topic.responses": v} | about for t, v in zip(TEXTS, votes, strict=True)]


def doccano(votes=VOTES):
    def annotations(own):
        return [{"label": v, "user": r} for r, v in zip(RATERS, own, strict=True)]

    return [{"text": t, "annotations": annotations(v)} for t, v in zip(TEXTS, votes, strict=True)]


TOOLS = [label_studio, argilla, flat_argilla, doccano]


def consensus(labels=LABELS):
    return [
        files.RowOutcome(n, label, None, 0.25, False, "given", 1, majority=label)
        for n, label in enumerate(labels)
    ]


def column(table, name):
    return [row[table.index(name)] for row in table.rows()]


def votes_of(examples):
    found = [[] for _ in range(len(examples))]
    for item, label in zip(examples.ratings.items, examples.ratings.labels, strict=True):
        found[item].append(examples.label(label))
    return found


@pytest.mark.parametrize("shape", [long_columns, wide_columns, *TOOLS])
def test_every_shape_gives_the_same_items_with_no_options(desk, shape):
    made = shape()
    table = desk.columns(**made) if isinstance(made, dict) else desk.open(json.dumps(made))
    mapping, notices = files.resolve_mapping(table.profile, Mapping())
    assert "crowd_guessed" in codes(notices)
    assert files.resolve_mapping(table.profile, mapping)[0] == mapping
    found = read(table)
    examples = found.examples
    assert (found.rows.tolist(), list(examples.texts)) == (list(range(24)), [(t,) for t in TEXTS])
    assert list(map(examples.label, examples.labels)) == LABELS
    assert votes_of(examples) == VOTES
    assert examples.ratings.raters.tolist() == [0, 1, 2] * 24
    assert examples.rater_names == (tuple(mapping.votes) if shape is wide_columns else RATERS)


@pytest.mark.parametrize(
    ("names", "others"),
    [
        (
            ("HITId", "Input.text", "WorkerId", "Answer.topic"),
            {"HITTypeId": "T1", "Title": "Say what a ticket is about", "AssignmentStatus": "Done"},
        ),
        (
            ("ASSIGNMENT:task_id", "INPUT:text", "ASSIGNMENT:worker_id", "OUTPUT:result"),
            {"GOLDEN:result": "billing", "ASSIGNMENT:status": "APPROVED"},
        ),
        (("_unit_id", "tweet", "_worker_id", "what_is_it"), {"_channel": "a", "_tainted": "false"}),
        (("task", "text", "worker", "label"), {}),
        (("id", "text", "annotator", "topic"), {"annotation_id": "1", "lead_time": "2.5"}),
        (("_input_hash", "text", "_annotator_id", "label"), {"_session_id": "a"}),
    ],
)
def test_the_platforms_columns_are_known(desk, names, others):
    extra = {name: [value, value, value + "x"] * 24 for name, value in others.items()}
    mapping = mapping_of(desk.columns(**long_columns(names=names), **extra))
    assert (mapping.item, *mapping.text, mapping.rater, mapping.label) == names


def test_the_text_tells_items_apart_where_no_id_does(desk):
    table = desk.columns(**long_columns() | {"item": range(72)})
    assert mapping_of(table).item == "text"
    assert votes_of(read(table).examples) == VOTES


def test_a_large_crowd_is_recognised_from_a_sample(desk):
    rows = [(n // 3, f"Ticket {n // 3} is here", RATERS[n % 3], n % 2) for n in range(30_000)]
    assert mapping_of(desk.open(lines([("item", "text", "rater", "label"), *rows]))).item == "item"


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [0, 0, 1, 1, *range(20)], "text": TEXTS[:2] * 2 + TEXTS[4:], "rater": RATERS * 8},
        {"item_id": [n // 4 for n in range(24)], "text": TEXTS, "user": RATERS * 8},
        {"item": [n // 3 for n in range(24)], "text": sorted(TEXTS[:8] * 3), "rater": ["a"] * 24},
        {"text": ["Thanks a lot"] * 9 + TEXTS[9:], "rater": range(24)},
    ],
)
def test_repeats_alone_make_no_crowd(desk, columns):
    assert not mapping_of(desk.columns(**columns, label=LABELS)).is_crowd


@pytest.mark.parametrize(
    ("names", "is_crowd"),
    [
        (("label1", "label2", "label3"), True),
        (("annotator_ann", "annotator_bo", "annotator_cy"), True),
        (("Ann", "Bo", "Cy"), True),
        (("label", "label_2", "label_3"), False),
        (("pred_1", "pred_2", "pred_3"), False),
    ],
)
def test_columns_of_votes_are_known_by_their_names(desk, names, is_crowd):
    mapping = mapping_of(desk.columns(**wide_columns(names=names)))
    assert mapping.votes == (list(names) if is_crowd else None)


def test_what_is_said_about_a_vote_is_no_vote(desk):
    about = {"rater_team": ["a", "b"] * 12, "rater_1_mood": ["ok", "low"] * 12}
    about |= {f"rater_{n}_note": ["", "hard"] * 12 for n in (1, 2)}
    for names in (("rater_1", "rater_2", "rater_3"), ("rater_ann", "rater_bo", "rater_cy")):
        assert mapping_of(desk.columns(**about, **wide_columns(names=names))).votes == list(names)


def test_columns_that_do_not_agree_are_no_votes(desk):
    different = [[TOPICS[(n + r) % 3] for r in range(3)] for n in range(24)]
    table = desk.columns(**wide_columns(different, ("label_1", "label_2", "label_3")))
    assert not mapping_of(table).is_crowd


@pytest.mark.parametrize("asked", [{"rater": "rater"}, {"label": "label"}, {"group": "item"}])
def test_a_job_that_names_its_columns_is_checked_row_by_row(desk, asked):
    table = desk.columns(**long_columns())
    assert "crowd_possible" in codes(files.resolve_mapping(table.profile, Mapping(**asked))[1])
    examples = read(table, **asked).examples
    assert (len(examples), examples.ratings) == (72, None)


def test_a_label_beside_votes_is_checked_unless_votes_are_named(desk):
    table = desk.columns(**wide_columns(), label=["login"] * 12 + LABELS[12:])
    assert not mapping_of(table).is_crowd
    mapping = mapping_of(table, votes=["rater_1", "rater_2", "rater_3"])
    cleaned = desk.open(clean(table, *consensus(), mapping=mapping, consensus=True))
    assert cleaned.columns == [*table.columns, *ADDED]
    assert column(cleaned, "label") == LABELS
    assert column(cleaned, "sieve_given") == column(table, "label")


@pytest.mark.parametrize(
    ("asked", "advice"),
    [
        ({"votes": ["rater_1"]}, "set `label` instead"),
        ({"votes": ["rater_1", "rater_1"]}, "named twice"),
        ({"votes": ["rater_1", "rater_2"], "label": "rater_1"}, "leave `label` out"),
        ({"votes": ["rater_1", "rater_2"], "label": "lable"}, "no column"),
        ({"votes": ["rater_1", "rater_2"], "rater": "rater_3"}, "whichever does not fit"),
        ({"votes": ["rater_1", "rater_2"], "gold": "rater_2"}, "named twice"),
        ({"votes": ["rater_1", "rater_2"], "task": "multilabel"}, "classes or scores"),
    ],
)
def test_a_slip_in_a_crowds_mapping_is_refused(desk, asked, advice):
    assert advice in refusal(mapping_of, desk.columns(**wide_columns()), **asked).message


def test_an_item_column_that_joins_different_texts_is_refused(desk):
    table = desk.columns(batch=[n // 4 for n in range(24)], text=TEXTS, label=LABELS)
    assert "rows 0 and 1" in refusal(read, table, item="batch").message


def test_the_other_roles_go_by_item(desk):
    columns = long_columns() | {
        "gold": LABELS * 3,
        "checked": [""] * 48 + ["login"] + [""] * 23,
        "llm": ["login"] + [""] * 23 + ["billing", "no idea"] + [""] * 22 + ["billing"] + [""] * 23,
        "split": ["train"] * 71 + ["test"],
    }
    columns["text"][1] = columns["text"][2] = columns["text"][26] = columns["text"][50] = ""
    found = read(desk.columns(**columns), gold="gold", verified="checked", opinions="llm")
    examples, order = found.examples, [0, *range(3, 24), 1]
    assert found.rows.tolist() == [0, *range(3, 24), 25]
    assert votes_of(examples) == [VOTES[n] for n in order]
    assert list(map(examples.label, found.gold)) == [LABELS[n] for n in order]
    assert list(map(examples.label, examples.verified)) == ["login"] + [None] * 22
    assert list(map(examples.label, examples.opinions[:, 0])) == ["billing"] + [None] * 22
    assert found.rows[examples.held_out].tolist() == [23]
    assert "3 rows have an empty text" in found.warnings[-1].message


def test_the_majority_is_the_earliest_among_equals_and_the_median_of_scores():
    chance = random.Random(0)
    votes = [(chance.randrange(50), float(chance.randrange(4))) for _ in range(150)]
    items, labels = map(np.array, zip(*votes, (3, np.nan), strict=True))
    by_item = [[label for item, label in votes if item == n] for n in range(52)]
    modes = [max(own, key=own.count, default=np.nan) for own in by_item]
    np.testing.assert_equal(majority(items, labels, 52, amounts=False), modes)
    medians = [median(own) if own else np.nan for own in by_item]
    np.testing.assert_equal(majority(items, labels, 52, amounts=True), medians)


def test_a_list_of_votes_has_no_raters(desk):
    examples = read(desk.columns("jsonl", text=TEXTS, said=VOTES), votes="said").examples
    assert (votes_of(examples), set(examples.ratings.raters)) == (VOTES, {-1})


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [long_columns, wide_columns])
def test_the_consensus_has_one_row_for_each_item(desk, shape, format):
    table = desk.columns(format, **shape())
    gained = ["label"] if shape is wide_columns else []
    for asked in (None, "csv" if format == "parquet" else "parquet"):
        cleaned = desk.open(clean(table, *consensus(), format=asked, consensus=True))
        assert cleaned.columns == [*table.columns, *gained, *ADDED]
        assert (column(cleaned, "text"), column(cleaned, "label")) == (TEXTS, LABELS)
        assert column(cleaned, "sieve_source")[:2] == ["given" if gained else "model", "given"]
        assert not mapping_of(cleaned).is_crowd


def test_a_workbook_of_votes_gains_its_label_in_place(desk):
    columns = wide_columns()
    table = desk.open(workbook(Votes=[list(columns), *zip(*columns.values(), strict=True)]))
    marked = [outcome._replace(label=None) for outcome in consensus()]
    assert column(desk.open(clean(table, *marked)), "label") == LABELS


def test_a_consensus_of_scores_lies_between_the_ratings(desk):
    table = desk.columns(**wide_columns(STARS, ("rating_1", "rating_2", "rating_3")))
    assert read(table).examples.labels.tolist() == [own[0] for own in STARS]
    cleaned = desk.open(clean(table, *consensus([1.25] * 24), consensus=True))
    assert column(cleaned, "label") == ["1.25"] * 24
    tool = desk.open(json.dumps(label_studio(STARS, "rating")))
    asked = {"mapping": mapping_of(tool, task="score"), "consensus": True}
    for format, wanted in ((None, 1), ("csv", "1.25")):
        rated = desk.open(clean(tool, *consensus([1.25]), format=format, **asked))
        assert column(rated, "annotations.topic")[0] == wanted


def test_only_a_person_replaces_a_rating(desk):
    table = desk.columns(**long_columns())
    outcomes = [
        files.RowOutcome(0, "shipping", "shipping", 0.9, True, "model", 1),
        files.RowOutcome(1, "shipping", None, 0.9, False, "person", 1),
        files.RowOutcome(2, None, None, 0.9, False, "person", 0),
    ]
    rows = list(desk.open(clean(table, *outcomes)).rows())
    assert len(rows) == 69
    assert [(r[3], r[5], r[8]) for r in rows if r[0] == "i0"] == [
        (vote, "shipping", "given") for vote in VOTES[0]
    ]
    assert [(r[3], r[4], r[8]) for r in rows if r[0] == "i1"] == [
        ("shipping", "login", "person")
    ] * 3


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_keeps_its_answers_and_gains_one_that_is_no_persons(desk, tool):
    table = desk.open(json.dumps(tool()))
    name = mapping_of(table).label
    once = clean(table, *consensus(), consensus=True)
    cleaned = desk.open(once)
    assert column(cleaned, name) == LABELS
    assert votes_of(read(cleaned).examples) == VOTES
    assert clean(cleaned, *consensus(), consensus=True) == once
    first = json.loads(once)[0]
    if tool is label_studio:
        own, *others = first["annotations"]
        assert others == tool()[0]["annotations"]
        assert ("completed_by" in own, own["ground_truth"]) == (False, False)
        assert own["result"][0]["origin"] == "prediction"
    elif tool is flat_argilla:
        assert first["topic.responses.users"] == [OWN_USER, *RATERS]


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_label_studios_consensus_is_a_column_of_a_table(desk, format):
    table = desk.open(json.dumps(label_studio()))
    cleaned = desk.open(clean(table, *consensus(), format=format, consensus=True))
    assert column(cleaned, "annotations.topic") == LABELS


@pytest.mark.parametrize("tool", [label_studio, argilla, flat_argilla])
def test_answers_with_several_classes_are_checked_one_a_row(desk, tool):
    made = json.dumps(tool([[[label, "urgent"]] * 3 for label in LABELS]))
    table = desk.open(made.replace("[[", "[").replace("]]", "]") if tool is label_studio else made)
    mapping, notices = files.resolve_mapping(table.profile, Mapping())
    assert (mapping.task, mapping.votes) == ("multilabel", None)
    assert not {"crowd_guessed", "crowd_possible"} & set(codes(notices))
    examples = read(desk.open(clean(table, relabel(0, ("login",))))).examples
    assert list(map(examples.label, examples.labels[:2])) == [("login",), ("login", "urgent")]


def test_label_studios_ground_truth_is_verified_and_a_cancelled_answer_is_none(desk):
    tasks = label_studio()
    tasks[0]["annotations"][0]["ground_truth"] = True
    tasks[1]["annotations"][0]["was_cancelled"] = True
    table = desk.open(json.dumps(tasks))
    decided = files.RowOutcome(2, "login", None, None, False, "person", 1)
    examples = read(desk.open(clean(table, decided, consensus=True))).examples
    assert list(map(examples.label, examples.verified[:4])) == ["login", None, "login", None]
    assert list(map(len, votes_of(examples)[:2])) == [3, 2]


def test_an_export_with_a_few_second_answers_is_no_crowd(desk):
    table = desk.open(json.dumps(label_studio([VOTES[0], *([own[0]] for own in VOTES[1:])])))
    mapping, notices = files.resolve_mapping(table.profile, Mapping())
    assert (mapping.votes, codes(notices)) == (None, ["crowd_possible"])
    assert len(read(table, votes=mapping.label).examples.ratings.items) == 26
