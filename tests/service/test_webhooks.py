"""Webhooks, one attempt at a time. `test_pipelines.py` has them on running servers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr
from sqlalchemy import update
from standardwebhooks import Webhook

from labelsieve.db.pipeline_tables import webhook_deliveries
from labelsieve.errors import ForbiddenError
from labelsieve.schemas.jobs import Failure, JobQuery
from labelsieve.services.jobs import jobs, lifecycle, webhooks
from labelsieve.worker.loops import housekeeping
from tests.support.scopes import run, submit, upload, with_settings
from tests.support.site import Answer, redirect

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def sender(scope, site):
    site.answers["/hooks/a"] = Answer(status=204)
    allowed = (f"{site.url}/hooks",)
    return with_settings(scope, allowed_webhooks=allowed, webhook_secret=SecretStr(SECRET))


@pytest.fixture
def job(sender, site):
    return submit(sender, upload(sender), webhook_url=f"{site.url}/hooks/a")


def attempt_now(scope, job):
    with scope.db.write() as connection:
        connection.execute(update(webhook_deliveries).values(due_at=0))
    with ThreadPoolExecutor(1) as own_thread:  # Playwright may have left an event loop in this one.
        own_thread.submit(webhooks.deliver_due, scope.backend).result()
    return jobs.get(scope, job.id).webhook


@on_sqlite
def test_a_job_is_refused_unless_its_webhook_is_allowed_and_can_be_signed(scope, sender, site):
    dataset, unsigned = upload(scope), with_settings(sender, webhook_secret=None)
    for caller, path, setting in [
        (scope, "hooks/a", "ALLOWED_WEBHOOKS"),
        (sender, "hooks-2/a", "ALLOWED_WEBHOOKS"),
        (unsigned, "hooks/a", "WEBHOOK_SECRET"),
    ]:
        with pytest.raises(ForbiddenError, match=f"LABELSIEVE_{setting}"):
            submit(caller, dataset, webhook_url=f"{site.url}/{path}")
    assert jobs.page(scope, JobQuery()).data == []


def test_every_way_of_ending_is_told_once_and_quotes_nothing(sender, site, job):
    assert attempt_now(sender, job).model_dump(exclude_none=True) == {
        "state": "pending",
        "attempts": 0,
    }
    cancelled, lost = (jobs.submit(sender, job.spec) for _ in range(2))
    run(sender, job, "failed", error=Failure(code="bad_label", message="Row 3 says 'my secret'."))
    jobs.cancel(sender, cancelled.id)
    hasty = sender.settings.model_copy(update={"lease_seconds": -1, "max_attempts": 1})
    with sender.db.write() as connection:
        lifecycle.claim(connection, lost.id, hasty)
        lifecycle.expire(connection, hasty)
    with ThreadPoolExecutor() as threads:
        list(threads.map(webhooks.deliver_due, [sender.backend] * 4))
    assert attempt_now(sender, job).state == "delivered"
    events = [Webhook(SECRET).verify(each.body, each.headers) for each in site.requests]
    assert sorted((e["data"]["id"], e["type"], e["data"]["error_code"]) for e in events) == [
        (job.id, "job.failed", "bad_label"),
        (cancelled.id, "job.cancelled", None),
        (lost.id, "job.failed", "worker_lost"),
    ]
    assert "secret" not in str(events)


@on_sqlite
def test_the_waits_double_until_it_is_given_up(sender, site, job, monkeypatch):
    monkeypatch.setattr(webhooks, "_ATTEMPTS", 9)
    site.answers["/hooks/a"] = Answer(status=500)
    run(sender, job)
    tried = [attempt_now(sender, job) for _ in range(8)]
    waits = [round((each.next_attempt_at - each.attempted_at).total_seconds()) for each in tried]
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128]
    webhooks.deliver_due(sender.backend)
    assert len(site.requests) == 8
    last = [attempt_now(sender, job) for _ in range(2)][-1]
    assert (last.state, last.attempts, last.status, last.next_attempt_at) == (
        "failed",
        9,
        500,
        None,
    )
    assert len({(each.headers["webhook-id"], each.body) for each in site.requests}) == 1


@on_sqlite
def test_each_fault_of_a_receiver_is_shown_on_the_job(sender, site, job, monkeypatch):
    run(sender, job)
    revoked = with_settings(sender, allowed_webhooks=())
    assert "LABELSIEVE_ALLOWED_WEBHOOKS" in attempt_now(revoked, job).error
    site.answers["/hooks/a"] = redirect("/hooks/b", 307)
    assert "redirect is not followed" in attempt_now(sender, job).error
    assert [each.path for each in site.requests] == ["/hooks/a"]
    with monkeypatch.context() as patch:
        patch.setattr(webhooks, "_ANSWER_SECONDS", 0.1)
        site.answers["/hooks/a"] = lambda: site.closing.wait() and Answer()
        assert "no answer" in attempt_now(sender, job).error
    site.answers["/hooks/a"] = Answer(status=410)
    assert attempt_now(sender, job).state == "failed"


@on_sqlite
def test_a_command_sends_its_jobs_webhook_before_it_leaves(sender, site, job):
    with housekeeping(sender.backend):
        run(sender, job)
    assert jobs.get(sender, job.id).webhook.state == "delivered"


@on_sqlite
def test_a_verdict_does_not_take_over_its_jobs_webhook(sender, job):
    assert jobs.enqueue(sender, jobs.NewJob(job.spec, "verdict", job.id)).webhook is None
