import csv

from tests.support.needs import ROOT


def read(name):
    with (ROOT / "examples" / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_example_and_its_answers_are_as_described():
    rows, answers = read("support_tickets.csv"), read("support_tickets.answers.csv")
    classes = {row["label"] for row in rows}

    assert (len({row["text"] for row in rows}), len(classes), len(answers)) == (400, 6, 24)
    for answer in answers:
        row = rows[int(answer["row"])]
        assert (row["id"], row["label"]) == (answer["id"], answer["given"])
        assert answer["true"] in classes - {answer["given"]}
