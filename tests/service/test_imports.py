"""Imports from servers on loopback: what is allowed, and that a failure leaves nothing."""

import gzip
import json
from dataclasses import replace
from itertools import repeat

import pytest
from huggingface_hub import constants

from labelsieve.errors import LabelsieveError
from labelsieve.schemas.datasets import ImportRequest
from labelsieve.services.datasets import datasets, imports, usage
from labelsieve.services.platform.storage import Storage
from tests.support.scopes import CONTENT, with_settings
from tests.support.servers import self_signed
from tests.support.site import Answer, Site, redirect

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def other():
    with Site() as running:
        running.answers["/a.csv"] = Answer(CONTENT)
        yield running


def imported(scope, url, **reading):
    dataset = imports.create(scope, ImportRequest(url=url, **reading))
    assert dataset.rows == 120
    return dataset


def refusal(scope, url):
    before = sorted(scope.settings.data_dir.glob("files/*/*")), usage.get(scope)
    with pytest.raises(LabelsieveError) as raised:
        imports.create(scope, ImportRequest(url=url))
    assert (sorted(scope.settings.data_dir.glob("files/*/*")), usage.get(scope)) == before
    assert list(scope.settings.scratch_dir.iterdir()) == []
    return raised.value


def test_nothing_is_allowed_by_default(scope, other):
    for caller in (scope, replace(scope, operator=True)):
        assert refusal(caller, f"{other.url}/a.csv").code == "source_not_allowed"
    assert other.requests == []


def test_the_list_holds_for_every_redirect(scope, site, other):
    site.answers |= {
        "/in/week%201.csv": redirect("next?signature=secret"),
        "/in/next": redirect(f"{other.url}/a.csv?signature=secret", 307),
        "/in/up": redirect("../out"),
        "/out": Answer(CONTENT),
    }
    scope, url = (
        with_settings(scope, allowed_sources=(f"{site.url}/in",)),
        f"{site.url}/in/week 1.csv",
    )
    error = refusal(scope, url)
    assert (error.status, error.code) == (403, "source_not_allowed")
    assert f"redirects to {other.url}/a.csv, which" in error.message
    assert refusal(scope, f"{site.url}/in/up").code == "source_not_allowed"
    assert (other.requests, [r for r in site.requests if r.path == "/out"]) == ([], [])

    scope = with_settings(scope, allowed_sources=(f"{site.url}/in", other.url))
    dataset = imported(scope, url, delimiter=",")
    assert (dataset.name, dataset.choices.reading.delimiter) == ("week 1.csv", ",")
    assert b"".join(datasets.original(scope, dataset.id).chunks) == CONTENT


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer(status=404), "source_refused"),
        (Answer(CONTENT, 206), "source_refused"),
        (redirect("/a.csv"), "source_refused"),
        (redirect("file:///a.csv"), "source_not_allowed"),
        (Answer(status=503), "source_unavailable"),
        (Answer(CONTENT, headers={"Content-Length": len(CONTENT) + 1}), "source_unavailable"),
        (Answer(headers={"Content-Length": 10**12}), "upload_too_large"),
        (Answer(repeat(CONTENT)), "upload_too_large"),
        (
            Answer(gzip.compress(CONTENT * 30), headers={"Content-Encoding": "gzip"}),
            "unpacked_too_large",
        ),
        (Answer(b"text,label\n"), "no_rows"),
    ],
)
def test_a_failed_import_says_why_and_leaves_nothing(scope, site, answer, code):
    site.answers["/a.csv"] = answer
    limits = dict.fromkeys(["max_upload_bytes", "max_unpacked_bytes"], 10 * len(CONTENT))
    scope = with_settings(scope, allowed_sources=(site.url,), **limits)
    assert refusal(scope, f"{site.url}/a.csv").code == code


def test_an_endless_file_stops_at_the_quota(scope, site):
    site.answers["/a.csv"] = Answer(repeat(CONTENT))
    scope = with_settings(scope, allowed_sources=(site.url,), max_workspace_bytes=len(CONTENT))
    assert refusal(scope, f"{site.url}/a.csv").code == "quota_exceeded"


def test_a_certificate_is_verified(scope, tmp_path):
    with Site(*self_signed(tmp_path)) as site:
        error = refusal(with_settings(scope, allowed_sources=(site.url,)), f"{site.url}/a.csv")
    assert "CERTIFICATE_VERIFY_FAILED" in error.message


def test_the_hub_keeps_to_allowed_datasets_and_alone_gets_the_token(
    scope, site, other, monkeypatch
):
    monkeypatch.setattr(constants, "ENDPOINT", site.url)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    cached = "/api/resolve-cache/datasets/team/set/0123/data/a.csv"
    site.answers |= {
        "/datasets/team/set/resolve/main/data/a.csv": redirect(cached, 307),
        "/datasets/team/set/resolve/refs%2Fpr%2F1/data/a.csv": redirect(f"{other.url}/a.csv"),
        "/datasets/team/old/resolve/main/a.csv": redirect("/datasets/new/set/resolve/main/a.csv"),
        "/datasets/new/set/resolve/main/a.csv": Answer(CONTENT),
        cached: Answer(CONTENT),
    }
    scope = with_settings(scope, allowed_sources=("hf://datasets/team",))
    assert imported(scope, "hf://datasets/team/set/data/a.csv").name == "a.csv"
    assert site.requests[-1].headers["authorization"] == "Bearer hf_test"
    elsewhere = "hf://datasets/team/set@refs/pr/1/data/a.csv"
    for url in ("hf://datasets/new/set/a.csv", "hf://datasets/team/old/a.csv", elsewhere):
        assert refusal(scope, url).code == "source_not_allowed"
    for url in ("hf://datasets/team/set", "hf://team/set/a.csv"):
        assert refusal(scope, url).code == "invalid_url"

    imported(with_settings(scope, allowed_sources=("hf://datasets/team/set", other.url)), elsewhere)
    assert ["authorization" in request.headers for request in other.requests] == [False]
    pinned = with_settings(scope, allowed_sources=("hf://datasets/team/set@v1",))
    assert refusal(pinned, "hf://datasets/team/set/data/a.csv").code == "source_not_allowed"


def test_s3_gives_one_object_and_never_the_servers_own(scope, bucket):
    root = f"s3://{bucket.name}"
    for key in ("in/[1] #a.csv", "in/denied.csv"):
        bucket.fs.pipe_file(f"{root}/{key}", CONTENT)
    scope = replace(scope, backend=replace(scope.backend, storage=Storage(bucket.url)))
    scope = with_settings(scope, allowed_sources=(root,), storage_url=bucket.url)
    dataset = imported(scope, f"{root}/in/[1] #a.csv")
    rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:GetObject"}
    policy = {"Statement": [rule | {"Resource": f"arn:aws:s3:::{bucket.name}/in/denied.csv"}]}
    bucket.fs.call_s3("put_bucket_policy", Bucket=bucket.name, Policy=json.dumps(policy))
    for key in ("", "in", "in/*.csv", "in/missing.csv", "in/denied.csv"):
        assert refusal(scope, f"{root}/{key}").code == "source_refused", key
    own = f"{bucket.url}/datasets/{dataset.id}/original"
    assert refusal(scope, own).code == "source_not_allowed"
    small = with_settings(scope, max_upload_bytes=100)
    assert refusal(small, f"{root}/in/[1] #a.csv").code == "upload_too_large"
