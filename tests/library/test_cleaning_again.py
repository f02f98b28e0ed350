"""A person's decisions outlast a second cleaning, and hold in drops."""

import pandas as pd
import pytest

from labelsieve import Client, files
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits
from tests.support import samples


@pytest.fixture
def client(embedded):
    with Client(embedded.url) as opened:
        yield opened


def cleaned(client, data, **spec):
    dataset = client.upload(data)
    return dataset, client.wait(client.submit(dataset.id, **spec).id, progress=False)


def with_predictions(rows):
    frame = pd.DataFrame(rows)[["text", "label", "gold"]]
    truth = pd.get_dummies(frame.pop("gold"), prefix="p") * 0.97 + 0.01
    return frame.join(truth), {"label": "label", "predictions": list(truth)}


def test_a_second_cleaning_leaves_a_persons_label_alone(client, tmp_path):
    frame, mapping = with_predictions(samples.topics(120))
    dataset, job = cleaned(client, frame, mapping=mapping)
    kept, *others = client.findings(job.id, flagged=True)
    client.decide(dataset.id, kept.row, "keep")

    _, again = cleaned(
        client, client.export(job.id, tmp_path / "first.csv", strategy="mark"), mapping=mapping
    )
    assert "decided_earlier" in [each.code for each in again.warnings]
    assert {each.row for each in client.findings(again.id, flagged=True)} >= {others[0].row}
    for strategy in ("repair", "discard"):
        path = client.export(again.id, tmp_path / f"{strategy}.csv", strategy=strategy)
        row = pd.read_csv(path).query("sieve_source == 'person'")
        assert row[["text", "label"]].to_numpy().tolist() == [[kept.texts[0], kept.given]]


def test_earlier_decisions_belong_to_the_column_that_was_cleaned(tmp_path):
    path = tmp_path / "cleaned.csv"
    rows = [f"text {n},a,x,a,given\n" for n in range(30)] + ["last text,b,y,a,person\n"]
    path.write_text("".join(["text,label,tone,sieve_given,sieve_source\n", *rows]))
    table = files.open_table(path, path.name, Reading(), Limits())
    assert files.rows_decided_earlier(table, "label") == {30}
    assert files.rows_decided_earlier(table, "tone") == set()


def test_earlier_decisions_are_found_among_columns_of_0s_and_1s(tmp_path):
    path = tmp_path / "cleaned.csv"
    one, two = '1,0,0,"[""joy""]",given', '0,1,1,"[""fear"", ""anger""]",given'
    rows = [f"some text {n},{two if n % 2 else one}\n" for n in range(40)]
    rows.append('last text,0,0,0,"[""joy""]",person\n')
    path.write_text("".join(["text,joy,fear,anger,sieve_given,sieve_source\n", *rows]))
    table = files.open_table(path, path.name, Reading(), Limits())
    assert files.rows_decided_earlier(table, "label") == {40}


def test_dropping_the_held_out_copy_ends_a_leak(client):
    frame, mapping = with_predictions(samples.topics(60))
    frame = pd.concat([frame.assign(split="train"), frame[:1].assign(split="test")])
    dataset, job = cleaned(client, frame, mapping=mapping)
    assert 0 in [each.row for each in client.dropped(job.id, drop=["leak"])]
    client.decide(dataset.id, 60, "drop")
    assert [each.row for each in client.dropped(job.id, drop=["leak"])] == [60]
