"""Crowds and multi-label rows through the whole review, with the client, on both deployments."""

import random

import pandas as pd
import pytest

from labelsieve import Client
from labelsieve.errors import InputError
from tests.support import samples

TOPICS = samples.topics(90)
RATERS = {"ann": 0.9, "bo": 0.7, "cy": 0.0}
"""How often each one knows the answer, and does not guess."""


def ratings():
    rng = random.Random(0)
    return pd.DataFrame(
        {
            "item": row["id"],
            "text": row["text"],
            "rater": rater,
            "label": row["gold"] if rng.random() < skill else rng.choice(list(samples.TOPICS)),
        }
        for row in TOPICS
        for rater, skill in RATERS.items()
    )


@pytest.fixture
def client(deployment):
    with Client(deployment.url) as opened:
        yield opened


def exported(client, job, folder, **options):
    return pd.read_parquet(client.export(job.id, folder / "cleaned.parquet", **options))


def test_a_crowd_is_reviewed_by_the_item(client, tmp_path):
    frame = ratings()
    dataset = client.upload(frame)
    job = client.wait(client.submit(dataset.id).id, progress=False)
    # The client of 0.1.0 would refuse the strategy's name.
    assert (job.spec.strategy, job.spec.export_strategy) == (None, "consensus")
    judged = client.cancel(client.request_verdict(job.id).id).spec
    assert (judged.strategy, judged.export_strategy) == (None, "consensus")
    worst, *others = client.raters(job.id)
    assert (worst.rater, worst.standing, len(others)) == ("cy", "random", 2)

    findings = {each.row: each for each in client.findings(job.id)}
    assert sorted(findings) == list(range(0, 270, 3))
    assert [(vote.rater, vote.label) for vote in findings[3].consensus.votes] == [
        *zip(RATERS, frame["label"][3:6], strict=True)
    ]
    unsure = [each.consensus.confidence for each in client.findings(job.id, unsure=True)]
    least_sure = sorted(each.consensus.confidence for each in findings.values())
    assert unsure == least_sure[: job.summary.crowd.unsure]

    items, by_row = exported(client, job, tmp_path), [findings[row] for row in sorted(findings)]
    assert list(items["label"]) == [each.consensus.label for each in by_row]
    doubts = [1 - each.consensus.confidence for each in by_row]
    assert list(items["sieve_p_wrong"]) == pytest.approx(doubts, abs=1e-6)
    assert exported(client, job, tmp_path, strategy="repair")["label"].equals(frame["label"])
    taken = client.decide_all(job.id, "relabel", flagged=True)
    assert taken.rows == job.summary.crowd.overruled > 0
    assert exported(client, job, tmp_path)["label"].equals(items["label"])
    client.undo(dataset.id, taken.id)

    # Its majority is neither the consensus nor the label in its first row.
    item = next(f for f in by_row if f.repairable and f.given != frame["label"][f.row])
    with pytest.raises(InputError, match="later rating of its item"):
        client.decide(dataset.id, item.row + 1, "keep")
    assert client.decide(dataset.id, item.row, "keep").label == item.given
    refined = client.wait(client.refine(job.id).id, progress=False)
    assert client.finding(refined.id, item.row).consensus.label == item.given
    assert exported(client, refined, tmp_path)["label"][item.row // 3] == item.given

    again = client.upload(frame[::-1].reset_index(drop=True))
    assert client.carry_over(again.id, dataset.id).rows == 1
    (carried,) = client.decisions(again.id)
    assert (carried.row, carried.label) == (267 - item.row, item.given)

    client.withdraw(dataset.id, item.row)
    assert exported(client, refined, tmp_path)["label"][item.row // 3] == item.given
    for row in client.draw_audit(job.id, 20).rows:
        client.decide(dataset.id, row.row, "relabel", TOPICS[row.row // 3]["gold"])
    assert client.audit(job.id).estimate.basis == "audit"


def test_multi_label_rows_are_reviewed_by_their_classes(client, tmp_path):
    pairs = list(zip(samples.topics(150), samples.topics(150, seed=1)[1:], strict=False))
    texts = [a["text"] + (f" {b['text']}" if n % 2 else "") for n, (a, b) in enumerate(pairs)]
    gold = [sorted([a["gold"], b["gold"]][: 1 + n % 2]) for n, (a, b) in enumerate(pairs)]
    labels = [each[:1] if row == 3 else each for row, each in enumerate(gold)]
    frame = pd.DataFrame({"text": texts, "label": labels})
    dataset = client.upload(frame)
    job = client.wait(client.submit(dataset.id).id, progress=False)

    (finding,) = client.findings(job.id, missing="football", flagged=True)
    assert (finding.row, finding.missing, finding.extra) == (3, ["football"], [])
    with_both = [each.row for each in client.findings(job.id, given="weather|cooking")]
    assert sorted(with_both) == [n for n, each in enumerate(gold) if each == ["cooking", "weather"]]

    client.decide(dataset.id, 3, "relabel", {"Football", "cooking"})
    client.decide(dataset.id, 0, "relabel", [])
    assert client.finding(job.id, 0).decision.label == ()
    assert client.advice(job.id).wrong >= 1
    refined = client.wait(client.refine(job.id).id, progress=False)
    cleaned = exported(client, refined, tmp_path, strategy="mark")
    assert [sorted(each) for each in cleaned["label"]] == [[], *gold[1:]]
    merge = client.merge(dataset.id, "football", "cooking")
    assert list(exported(client, job, tmp_path)["label"][3]) == ["cooking"]
    client.undo(dataset.id, merge.change_id)

    again = client.upload(frame)
    assert client.carry_over(again.id, dataset.id).rows == 2
    assert {each.row: sorted(each.label) for each in client.decisions(again.id)} == {
        0: [],
        3: gold[3],
    }
    drawn = client.draw_audit(job.id, 20).rows
    for row in drawn:
        client.decide(dataset.id, row.row, "relabel", gold[row.row][::-1])
    assert [row.wrong for row in client.audit(job.id).rows] == [row.row == 3 for row in drawn]


def test_what_a_job_cannot_take_is_refused_by_name(embedded):
    crowd = {"item": "item", "rater": "rater"}
    with Client(embedded.url) as client:
        dataset, other = client.upload(ratings()), client.upload(pd.DataFrame(TOPICS))
        for spec, words in [
            ({"mapping": crowd, "method": "noise-layer"}, "`noise-layer` takes one label a row"),
            ({"mapping": {"label": "label"}, "strategy": "consensus"}, "is for a crowd"),
            ({"test_dataset_id": dataset.id}, "the job's own file"),
            ({"test_dataset_id": other.id, "method": "baseline"}, "does not check a test set"),
            (
                {"mapping": {"label": "label", "task": "multilabel"}, "method": "baseline"},
                "`baseline` fine-tunes here",
            ),
            ({"judge": 10}, "LABELSIEVE_JUDGE_URL"),
        ]:
            with pytest.raises(InputError, match=words):
                client.submit(dataset.id, **spec)
        with pytest.raises(InputError, match="LABELSIEVE_JUDGE_URL"):
            client.judge_offer(dataset.id)
        assert list(client.jobs(dataset_id=dataset.id)) == []
        assert client.usage().datasets >= 2


def test_a_guess_does_not_turn_decided_ratings_into_items(embedded):
    with Client(embedded.url) as client:
        dataset = client.upload(ratings())
        client.wait(client.submit(dataset.id, mapping={"label": "label"}).id, progress=False)
        client.decide(dataset.id, 1, "drop")
        guessed = client.submit(dataset.id)
        named = client.submit(dataset.id, mapping={"item": "item", "rater": "rater"})
        client.delete_dataset(dataset.id)
    assert (guessed.spec.mapping.item, guessed.spec.strategy) == (None, "repair")
    assert named.spec.strategy == "consensus"
    assert "decisions_on_ratings" in [each.code for each in named.warnings]
