"""Labels that cannot be checked are refused by name, and files that only look alike are not."""

import pytest

from tests.support.files import LABELS, ROWS, TEXTS, lines, mapping_of, read, refusal

TOKENS = [text.split()[: 3 + n % 4] for n, text in enumerate(TEXTS)]
OTHERS = [f"We are sorry about ticket {n}" for n in range(24)]
ENTITIES = [[{"start": 0, "end": 4, "label": "THING"}]] * 24
FLAGS = {"anger": [1, 1, 0] * 8, "fear": [1, 0] * 12, "joy": [0, 0, 1] * 8}


@pytest.mark.parametrize(
    "sentence",
    [
        "Ann NNP B-NP B-PER\npaid VBD B-VP O\n, , O O\n",
        "Ann\tB-PER\npaid\tO\ntwice\tO\n",
        "Ann\tPROPN\npaid\tVERB\n.\tPUNCT\n",
        "# text = Ann paid\n" + lines([[n, "Ann", *"_" * 8] for n in (1, 2, 3)], "\t"),
    ],
    ids=range(4),
)
def test_conll_is_refused(desk, sentence):
    error = refusal(desk.open, "\n".join([sentence] * 10), "train.txt")
    assert (error.code, "CoNLL" in error.message) == ("span_labels", True)


@pytest.mark.parametrize("gap", ["\n", "\r\r\n"])
def test_a_table_with_empty_lines_is_not_conll(desk, gap):
    blocks = [lines(ROWS[n : n + 3], "\t") for n in range(0, 24, 3)]
    assert desk.open("text\tlabel\n" + gap.join(blocks)).row_count == 24


SPANS = {
    "doccano": {"text": TEXTS, "label": [[[0, 4, "THING"]]] * 24},
    "prodigy": {"text": TEXTS, "spans": ENTITIES, "answer": ["accept", "reject"] * 12},
    "spacy": {"text": TEXTS, "entities": ENTITIES},
    "tags": {"tokens": TOKENS, "ner": [["B-X", *["O"] * (len(t) - 1)] for t in TOKENS]},
    "tag ids": {"tokens": TOKENS, "ner_tags": [[1, *[0] * (len(t) - 1)] for t in TOKENS]},
    "an id a word": {"text": ["A b c", "D e"] * 12, "labels": [[0, 1, 0], [2, 0]] * 12},
    "squad": {"context": TEXTS, "title": LABELS, "answers": [{"answer_start": [4]}] * 24},
    "a token a row": {"word": TEXTS, "tag": ["B-X", "I-X", "O"] * 8},
    "label studio": {
        "data": [{"text": text} for text in TEXTS],
        "annotations": [[{"result": [{"type": "labels", "value": ENTITIES[0][0]}]}]] * 24,
        "total_annotations": [1, 2] * 12,
    },
}


@pytest.mark.parametrize("kind", SPANS)
def test_spans_are_refused(desk, kind):
    assert refusal(mapping_of, desk.columns("jsonl", **SPANS[kind])).code == "span_labels"


def test_spans_are_refused_even_when_named(desk):
    table = desk.columns(text=TEXTS, entities=ENTITIES, intent=LABELS)
    assert refusal(mapping_of, table, label="entities", task="class").code == "span_labels"


@pytest.mark.parametrize(
    "pair",
    [
        {"chosen": OTHERS, "rejected": TEXTS, "score_chosen": [1, 2, 3] * 8},
        {"response_chosen": OTHERS, "response_rejected": TEXTS},
        {"preferred_output": OTHERS, "non_preferred_output": TEXTS},
        {key: [[{"role": "user", "content": t}] for t in TEXTS] for key in ("chosen", "rejected")},
    ],
)
def test_preference_pairs_are_refused(desk, pair):
    table = desk.columns("jsonl", prompt=TEXTS[:8] * 3, **pair)
    assert refusal(mapping_of, table).code == "preference_pairs"


def test_a_tools_comparisons_are_refused_as_preferences(desk):
    pairwise = {"from_name": "best", "type": "pairwise", "value": {"selected": "left"}}
    data = [{"answer1": one, "answer2": other} for one, other in zip(TEXTS, OTHERS, strict=True)]
    annotations = [[{"result": [pairwise]}]] * 24
    table = desk.columns("json", data=data, annotations=annotations, project=[1] * 24)
    assert refusal(mapping_of, table).code == "preference_pairs"
    ranking = [{"value": "a", "rank": 1}, {"value": "b", "rank": 2}]
    responses = [{"best": [{"value": ranking, "user_id": user} for user in "ab"]}] * 24
    table = desk.columns("jsonl", text=TEXTS, responses=responses)
    assert refusal(mapping_of, table).code == "preference_pairs"


@pytest.mark.parametrize(
    "others",
    [
        {"intent": LABELS, "entities": ENTITIES},
        {"team": LABELS, "entities": ENTITIES},
        {"team": LABELS, "tags": [["a", "b"], ["a", "c"]] * 12},
        {"intent": LABELS, "chosen": [0, 1] * 12, "rejected": [1, 1, 0] * 8},
        {"label": [0, 1] * 12, **FLAGS},
        {"spam": [0, 1] * 12, "has_link": [1, 1, 0] * 8, "urgent": [1, 1, 0, 0] * 6},
        {"type": ["O", "B-", "A+"] * 8},
        {"label": ["shop|billing", "shop|login", "app|billing", "app|login"] * 6},
        {"label": ["food", "toys", "food, fresh"] * 8},
        {"label": ["positive", "negative", "positive/negative"] * 8},
        {"label": ["billing;login", *LABELS[1:]]},
        {"score": ["3", "5", "3,5"] * 8},
    ],
    ids=range(12),
)
def test_ordinary_files_that_look_alike_are_read(desk, others):
    table = desk.columns("jsonl", text=TEXTS, **others)
    assert mapping_of(table).label == next(iter(others))
    assert read(table).examples.labelled.all()
