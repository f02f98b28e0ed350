"""Once two classes are one, an audit, a verdict and the count of a dataset's work know it."""

import pandas as pd
import pytest

from labelsieve import Client
from tests.support import samples


@pytest.fixture
def client(embedded):
    with Client(embedded.url) as opened:
        yield opened


def test_a_merge_counts_everywhere(client):
    frame = pd.DataFrame(samples.topics(120))[["text", "gold"]].rename(columns={"gold": "label"})
    frame.loc[frame.query("label == 'weather'").index[::2], "label"] = "climate"
    dataset = client.upload(frame)
    job = client.wait(client.submit(dataset.id).id, progress=False)
    merge = client.merge(dataset.id, "climate", "weather")
    assert client.dataset(dataset.id).work.decisions == 1

    asked = client.request_verdict(job.id, seeds=2)
    client.wait(asked.id, progress=False)
    # With two names for one topic, a sixth of the rows could not be predicted.
    assert min(arm.value for arm in client.verdict(job.id).arms) > 0.95
    client.undo(dataset.id, merge.change_id)
    assert "decisions_changed" in [each.code for each in client.verdict(job.id).caveats]

    twin = next(each for each in client.draw_audit(job.id, 20).rows if each.given == "climate")
    client.decide(dataset.id, twin.row, "relabel", "weather")
    assert any(each.wrong for each in client.audit(job.id).rows)
    client.merge(dataset.id, "climate", "weather")
    assert not any(each.wrong for each in client.audit(job.id).rows)
