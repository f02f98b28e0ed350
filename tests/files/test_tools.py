"""Other tools' exports are read as they are, and come back in the tool's own shape."""

import json

import pytest

from labelsieve import files
from labelsieve.files.conventions.argilla import OWN_USER
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    ADDED,
    LABELS,
    ROWS,
    TEXTS,
    TOPICS,
    clean,
    codes,
    csv_rows,
    lines,
    mapping_of,
    read,
    refusal,
    relabel,
)


def opened(desk, records, format="jsonl"):
    columns = list(records[0])
    rows = [[record[name] for name in columns] for record in records]
    return desk.open(b"".join(files.table_file(columns, rows, format)))


def repaired(table, *outcomes):
    """The cleaned rows, without the added columns."""
    rows = json.loads(clean(table, *outcomes, format="json"))
    return [{key: row[key] for key in row if key not in ADDED} for row in rows]


def labels_of(table, **asked):
    examples = read(table, **asked).examples
    return [examples.label(number) for number in examples.labels]


def turns(text, label):
    return [
        {"role": "system", "content": "Name the team."},
        {"role": "user", "content": "An example"},
        {"role": "assistant", "content": "login"},
        {"role": "user", "content": text},
        {"role": "assistant", "content": label},
    ]


# A row as each tool writes it, for a text, a label and the label's author.
TOOLS = {
    "prodigy": lambda text, label, by: {
        "text": text,
        "label": label,
        "answer": "accept",
        "_annotator_id": by or "labelsieve",
    },
    "prodigy choice": lambda text, label, by: {"text": text, "accept": [label], "answer": "accept"},
    "argilla flat": lambda text, label, by: {
        "text": text,
        "team.responses": ["login", label],
        "team.responses.users": ["u0", by or OWN_USER],
        "team.responses.status": ["discarded", "submitted"],
        "team.suggestion": "billing",
    },
    "argilla": lambda text, label, by: {
        "fields": {"text": text},
        "suggestions": {"label": {"value": "billing", "score": 0.5}},
        "responses": {"label": [{"value": label, "user_id": by or OWN_USER}]},
    },
    "doccano": lambda text, label, by: {"text": text, "label": [label], "Comments": []},
    "old doccano": lambda text, label, by: {
        "text": text,
        "annotations": [{"label": label, "user": by}],
    },
    "spacy": lambda text, label, by: {"text": text, "cats": {t: float(t == label) for t in TOPICS}},
    "chat": lambda text, label, by: {"messages": turns(text, label)},
    "sharegpt": lambda text, label, by: {
        "conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]
    },
    "gemini": lambda text, label, by: {
        "contents": [
            {"role": "user", "parts": [{"text": text}]},
            {"role": "model", "parts": [{"text": label}]},
        ]
    },
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_an_export_comes_back_in_its_own_shape(desk, tool, format):
    records = [TOOLS[tool](text, label, "ann") for text, label in ROWS]
    table = opened(desk, records, format)
    assert (read(table).examples.texts, labels_of(table)) == ([(t,) for t in TEXTS], LABELS)

    again = desk.open(clean(table, relabel(0, "shipping"), relabel(1, "login", "person")))
    assert labels_of(again) == ["shipping", *LABELS[1:]]
    assert repaired(again) == [TOOLS[tool](TEXTS[0], "shipping", None), *records[1:]]


def test_conventions_can_be_turned_off(desk):
    content = "".join(json.dumps(TOOLS["spacy"](*row, None)) + "\n" for row in ROWS)
    assert "`conventions`" in desk.open(content).warnings[0].message
    table = desk.open(content, conventions=False)
    assert (table.columns, table.warnings) == (["text", *(f"cats.{t}" for t in TOPICS)], [])


def test_a_row_that_prodigy_rejected_has_no_label_until_a_person_gives_one(desk):
    records = [TOOLS["prodigy"](text, label, "ann") for text, label in ROWS]
    records[0]["answer"], records[1]["answer"] = "reject", "ignore"
    table = opened(desk, records)
    assert labels_of(table)[:3] == [None, None, "shipping"]
    first, second = repaired(table, relabel(0, "login", "person"))[:2]
    assert (first, second) == (TOOLS["prodigy"](TEXTS[0], "login", None), records[1])


def test_where_prodigy_offers_one_label_the_answer_is_the_class(desk):
    answers = ["ignore", *["accept", "reject"] * 12][:24]
    table = desk.columns("jsonl", text=TEXTS, label=["SPAM"] * 24, answer=answers)
    assert labels_of(table) == [None, *answers[1:]]
    assert repaired(table, relabel(1, "reject"))[1]["answer"] == "reject"


def test_a_chat_in_a_grid_shows_its_turns(desk):
    table = opened(desk, [TOOLS["chat"](*row, None) for row in ROWS])
    header, first, *_ = csv_rows(clean(table, relabel(0, "login"), format="csv"))
    assert header == ["messages", "messages.user", "messages.assistant", *ADDED]
    assert first[1:4] == [TEXTS[0], "login", "billing"]


def test_a_chat_with_free_replies_has_no_label(desk):
    records = [{"messages": turns(text, f"I am sorry about {text}")} for text in TEXTS]
    assert "chat" in refusal(mapping_of, opened(desk, records)).message
    labelled = [record | {"label": label} for record, label in zip(records, LABELS, strict=True)]
    assert labels_of(opened(desk, labelled)) == LABELS


@pytest.mark.parametrize("format", [None, "json"])
def test_rasa(desk, format):
    def document(rows):
        examples = [{"text": text, "intent": label, "entities": entities} for text, label in rows]
        return {"rasa_nlu_data": {"regex_features": [{"name": "zip"}], "common_examples": examples}}

    entities = [{"start": 0, "end": 4, "value": "This", "entity": "thing"}]
    table = desk.open(json.dumps(document(ROWS)))
    assert (table.reading.sheet, labels_of(table)) == ("rasa_nlu_data.common_examples", LABELS)
    cleaned = json.loads(clean(table, relabel(0, "login"), format=format))
    for example in cleaned["rasa_nlu_data"]["common_examples"]:
        assert [example.pop(name) for name in ADDED][-1] in ("given", "model")
    assert cleaned == document([[TEXTS[0], "login"], *ROWS[1:]])


RASA_YAML = """version: "3.1"
nlu:
- intent: billing  # money
  metadata:
    sentiment: neutral
  examples: |
    - I was charged [twice](count)
    - intent: unclear

- synonym: twice
  examples: |
    - two times
- intent: "login"
  examples: |
      - I forgot my [password]{"entity": "secret"}
stories:
- story: one
  steps:
  - intent: billing
"""


def test_rasa_yaml(desk):
    table = desk.open(RASA_YAML, "nlu.yml")
    assert list(table.rows()) == [
        ["billing", "I was charged twice"],
        ["billing", "intent: unclear"],
        ["login", "I forgot my password"],
    ]
    mapping = Mapping(text="text", label="intent", task="class")
    assert clean(table, mapping=mapping).decode() == RASA_YAML
    moved = "    - I was charged [twice](count)\n"
    expected = RASA_YAML.replace(moved, "").replace("stories:", f"  {moved}stories:")
    assert clean(table, relabel(0, "login"), mapping=mapping).decode() == expected
    assert refusal(clean, table, relabel(0, "new"), mapping=mapping).code == "format_cannot_hold"
    assert files.cleaned_name("nlu.yml", table, files.Output()) == "nlu.cleaned.yml"
    assert "line 6 " in refusal(desk.open, RASA_YAML.replace(" |", "")).message


def test_a_list_inside_a_row_is_not_taken_for_the_rows(desk):
    rows = {f"t{n}": {"text": t, "label": c, "seen": [{"by": 1}]} for n, (t, c) in enumerate(ROWS)}
    assert desk.open(json.dumps(rows)).row_count == 24


@pytest.mark.parametrize("line", ["__label__{1} {0}", "__label__{1}\t{0}", "{0} __label__{1}"])
def test_fasttext(desk, line):
    def content(rows):
        return "".join(line.format(*row) + "\r\n" for row in rows)

    table = desk.open(content(ROWS) + "No label, yet\r\n", "tickets.train")
    assert (table.reading.format, labels_of(table)) == ("fasttext", [*LABELS, None])
    assert read(table).examples.texts[0] == (TEXTS[0],)
    cleaned = clean(table, relabel(0, "login"), relabel(24, "login")).decode()
    assert cleaned == content([[TEXTS[0], "login"], *ROWS[1:]]) + "__label__login No label, yet\r\n"
    assert csv_rows(clean(table, format="csv"))[0] == ["label", "text", *ADDED]
    assert files.cleaned_name("tickets.train", table, files.Output()) == "tickets.train.cleaned.txt"
    assert refusal(clean, table, relabel(0, "two words")).code == "format_cannot_hold"


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a", "\t")])
def test_a_table_with_fasttext_labels_is_a_table(desk, name, delimiter):
    rows = [["label", "text"], *([f"__label__{label}", text] for text, label in ROWS)]
    assert desk.open(lines(rows, delimiter), name).reading.delimiter == delimiter


def task(text, result, **annotation):
    return {"data": {"text": text}, "annotations": [{"result": [result], **annotation}]}


def test_a_label_studio_taxonomy_is_a_path(desk):
    control = {"from_name": "topic", "to_name": "text", "type": "taxonomy"}
    tasks = [task(t, control | {"value": {"taxonomy": [["a > b", c]]}}) for t, c in ROWS]
    table = desk.open(json.dumps(tasks))
    result = repaired(table, relabel(0, labels_of(table)[1]))[0]["annotations"][0]["result"][0]
    assert result["value"] == {"taxonomy": [["a > b", "login"]]}


def choices():
    control = {"from_name": "topic", "to_name": "text", "type": "choices"}
    signed = {"completed_by": 7, "updated_by": 7, "ground_truth": True}
    return [task(t, control | {"value": {"choices": [c]}}, **signed) for t, c in ROWS]


def test_a_changed_annotation_does_not_pass_for_its_annotators(desk):
    outcomes = (
        relabel(0, "login"),
        relabel(1, "billing", "person"),
        relabel(2, "shipping", "person"),
    )
    tasks = repaired(desk.open(json.dumps(choices())), *outcomes)
    model, reviewer = (each["annotations"][0] for each in tasks[:2])
    assert model.keys() == reviewer.keys() == {"result", "ground_truth"}
    assert (model["ground_truth"], model["result"][0]["origin"]) == (False, "prediction")
    assert (reviewer["ground_truth"], reviewer["result"][0]["origin"]) == (True, "manual")
    assert "user 7" in model["result"][0]["meta"]["text"][0]
    assert tasks[2:] == choices()[2:]


def test_a_profile_of_the_first_release_exports_as_it_did(desk):
    table = desk.open(json.dumps(choices()))
    stored = table.profile.model_dump()
    layout = json.loads(stored["layout"])
    for key in ("in_place", "row_names", "deep", "derived", "version"):
        del layout[key]
    for column in stored["columns"]:
        for key in ("role", "no_label", "twins", "matches", "caveat"):
            del column[key]
    profile = files.Profile.model_validate(stored | {"layout": json.dumps(layout)})
    expected = choices()
    expected[0]["annotations"][0]["result"][0]["value"]["choices"] = ["login"]
    assert repaired(files.reopen_table(table.reader.path, profile), relabel(0, "login")) == expected


@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
def test_rs_row_names_have_no_heading(desk, delimiter):
    rows = [
        ['"text"', '"label"'],
        *([f'"{n}"', f'"{t}"', f'"{c}"'] for n, (t, c) in enumerate(ROWS)),
    ]
    rows[1][1] = r'"It\'s \"#1\" in C:\docs"'.replace("\\'", "'")
    table = desk.open(lines(rows, delimiter))
    assert (table.columns, labels_of(table)) == (["column_1", "text", "label"], LABELS)
    assert next(table.rows())[1] == 'It\'s "#1" in C:\\docs'
    header, first, *_ = clean(table, relabel(0, "login")).decode().splitlines()
    assert header == delimiter.join(f'"{name}"' for name in ["text", "label", *ADDED])
    assert first.startswith(delimiter.join(["0", rows[1][1], '"login"']))


def test_rows_that_end_in_a_delimiter_have_no_row_names(desk):
    table = desk.open(lines([["text", "label"], *([*row, ""] for row in ROWS)]))
    assert table.columns == ["text", "label"]


def test_quotes_escaped_by_a_backslash(desk):
    text = 'Say "hi", C:\\new\\'
    table = desk.open(lines([["text", "label"], [r'"Say \"hi\", C:\new\\"', "login"], *ROWS]))
    assert (next(table.rows())[0], codes(table.warnings)) == (text, ["quoting_guessed"])
    assert next(desk.open(clean(table, relabel(0, "billing"))).rows())[:2] == [text, "billing"]
    standard = desk.open(lines([["text", "label"], ['"In C:\\"', "login"], *ROWS]))
    assert (next(standard.rows())[0], standard.reading.quoting) == ("In C:\\", "standard")


@pytest.mark.parametrize(
    ("first", "is_header"),
    [
        (["Refund", "praise"], False),
        (["thanks", "praise"], False),
        (["Anliegen", "Bereich"], True),
        (["anliegen", "bereich"], True),
    ],
)
def test_a_short_first_row_may_be_data(desk, first, is_header):
    assert desk.open(lines([first, *ROWS * 5])).reading.header is is_header


@pytest.mark.parametrize(
    ("other", "text"),
    [("answer.text", ["text"]), ("reply_text", ["text"]), ("hypothesis", ["text", "hypothesis"])],
)
def test_the_text_beside_a_longer_one(desk, other, text):
    longer = [f"{each}, and we will write back about it {'very ' * 15}soon" for each in TEXTS]
    table = desk.columns(text=[each[8:] for each in TEXTS], intent=LABELS, **{other: longer})
    assert files.resolve_text(table.profile, Mapping())[0] == text
