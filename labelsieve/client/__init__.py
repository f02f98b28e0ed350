"""A typed client for a labelsieve server: the session over HTTP."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from labelsieve.client.transport import Transport
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.common import Page
from labelsieve.schemas.crowds import Rater
from labelsieve.schemas.datasets import Dataset, DatasetRow, Usage
from labelsieve.schemas.decisions import (
    CHANGE_HEADER,
    Advice,
    Change,
    ClassMerge,
    Decision,
    DecisionPage,
    DecisionRecord,
)
from labelsieve.schemas.findings import DatasetMap, DroppedRow, Finding
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue
from labelsieve.schemas.jobs import Job, Metrics, Worker
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.verdicts import Verdict
from labelsieve.session import JobFile, OpenFile, Session
from labelsieve.terminal.paths import PathLike


class Client(Session):
    """Keyword arguments that are not spelt out here are the API's own fields and filters.

    Errors are `labelsieve.errors` classes, with the server's `code`.
    """

    _poll_seconds = 0.3
    _page_size = 1000

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, *, retries: int = 5
    ) -> None:
        """`key` defaults to the environment's LABELSIEVE_API_KEY."""
        key = os.environ.get("LABELSIEVE_API_KEY") if key is None else key
        self._http = Transport(url, key, retries)

    def close(self) -> None:
        self._http.close()

    # Datasets

    def _upload(self, path: Path, reading: dict[str, object]) -> Dataset:
        fields = {name: str(value) for name, value in reading.items() if value is not None}
        with path.open("rb") as file:
            parts = {"file": (path.name, file)}
            return self._http.call(Dataset, "POST", "/datasets", files=parts, data=fields)

    def _import(self, request: dict[str, object]) -> Dataset:
        return self._http.call(Dataset, "POST", "/datasets/import", body=request)

    def datasets(self) -> Iterator[Dataset]:
        return self._http.each(Dataset, "/datasets")

    def dataset(self, dataset_id: str) -> Dataset:
        return self._http.call(Dataset, "GET", f"/datasets/{dataset_id}")

    def rows(self, dataset_id: str) -> Iterator[DatasetRow]:
        return self._http.each(DatasetRow, f"/datasets/{dataset_id}/rows")

    def download_dataset(self, dataset_id: str, path: PathLike) -> Path:
        return self._http.download(f"/datasets/{dataset_id}/file", Path(path))

    def reread(self, dataset_id: str, **reading: object) -> Dataset:
        return self._http.call(Dataset, "POST", f"/datasets/{dataset_id}/reread", body=reading)

    def make(self, dataset_id: str, recipe: dict[str, Any], **request: object) -> Dataset:
        body = _plain({"recipe": recipe, **request})
        return self._http.call(Dataset, "POST", f"/datasets/{dataset_id}/make", body=body)

    def delete_dataset(self, dataset_id: str) -> None:
        self._http.send("DELETE", f"/datasets/{dataset_id}")

    def usage(self) -> Usage:
        return self._http.call(Usage, "GET", "/usage")

    # Jobs

    def judge_offer(self, dataset_id: str, **spec: object) -> JudgeOffer:
        body = _plain({"dataset_id": dataset_id, **spec})
        return self._http.call(JudgeOffer, "POST", "/judge/offer", body=body)

    def submit(self, dataset_id: str, **spec: object) -> Job:
        return self._start("/jobs", {"dataset_id": dataset_id, **spec})

    def job_page(self, **query: object) -> Page[Job]:
        return self._http.call(Page[Job], "GET", "/jobs", params=query)

    def job(self, job_id: str) -> Job:
        return self._http.call(Job, "GET", f"/jobs/{job_id}")

    def cancel(self, job_id: str) -> Job:
        return self._http.call(Job, "POST", f"/jobs/{job_id}/cancel")

    def delete_job(self, job_id: str) -> None:
        self._http.send("DELETE", f"/jobs/{job_id}")

    def metrics(self, job_id: str) -> Metrics:
        return self._http.call(Metrics, "GET", f"/jobs/{job_id}/metrics")

    def workers(self) -> Iterator[Worker]:
        return self._http.each(Worker, "/workers")

    # Results

    def finding_page(self, job_id: str, **query: object) -> Page[Finding]:
        return self._http.call(Page[Finding], "GET", f"/jobs/{job_id}/findings", params=query)

    def finding(self, job_id: str, row: int) -> Finding:
        return self._http.call(Finding, "GET", f"/jobs/{job_id}/findings/{row}")

    def issue_page(self, job_id: str, **query: object) -> Page[Issue]:
        return self._http.call(Page[Issue], "GET", f"/jobs/{job_id}/issues", params=query)

    def test_row_page(self, job_id: str, **query: object) -> Page[DoubtedTestRow]:
        route = f"/jobs/{job_id}/test-rows"
        return self._http.call(Page[DoubtedTestRow], "GET", route, params=query)

    def rater_page(self, job_id: str, **query: object) -> Page[Rater]:
        return self._http.call(Page[Rater], "GET", f"/jobs/{job_id}/raters", params=query)

    def dropped_page(self, job_id: str, **query: object) -> Page[DroppedRow]:
        return self._http.call(Page[DroppedRow], "GET", f"/jobs/{job_id}/dropped", params=query)

    def map(self, job_id: str, **query: object) -> DatasetMap:
        return self._http.call(DatasetMap, "GET", f"/jobs/{job_id}/map", params=query)

    def _open(self, job_id: str, file: JobFile, **options: object) -> OpenFile:
        if file != "report":
            return self._http.open(f"/jobs/{job_id}/{file}", params=options)
        # Only the pages serve it. They meet a missing key with a form, so the API is asked first.
        return self._http.open(f"/jobs/{self.job(job_id).id}/report", prefix="")

    def predict(self, job_id: str, dataset_id: str, *, text: list[str] | None = None) -> Job:
        return self._start(f"/jobs/{job_id}/predictions", {"dataset_id": dataset_id, "text": text})

    # Review

    def _decide(self, dataset_id: str, row: int, request: dict[str, object]) -> Decision:
        route = f"/datasets/{dataset_id}/decisions/{row}"
        return self._http.call(Decision, "PUT", route, body=request)

    def _decide_all(
        self, job_id: str, filters: dict[str, object], request: dict[str, object]
    ) -> Change:
        route = f"/jobs/{job_id}/decisions"
        return self._http.call(Change, "POST", route, body=request, params=filters)

    def decision_page(self, dataset_id: str, **query: object) -> Page[DecisionRecord]:
        route = f"/datasets/{dataset_id}/decisions"
        return self._http.call(DecisionPage, "GET", route, params=query)

    def withdraw(
        self, dataset_id: str, row: int, *, column: str | None = None, expected: str | None = None
    ) -> str | None:
        route = f"/datasets/{dataset_id}/decisions/{row}"
        answer = self._http.send("DELETE", route, params={"column": column, "expected": expected})
        change_id: str | None = answer.headers.get(CHANGE_HEADER)
        return change_id

    def undo(self, dataset_id: str, change_id: str) -> None:
        self._http.send("DELETE", f"/datasets/{dataset_id}/changes/{change_id}")

    def merge(self, dataset_id: str, merged: str, into: str, **more: object) -> ClassMerge:
        body = {"merged": str(merged), "into": str(into), **more}
        return self._http.call(ClassMerge, "POST", f"/datasets/{dataset_id}/merges", body=body)

    def merges(self, dataset_id: str, *, column: str | None = None) -> list[ClassMerge]:
        route, params = f"/datasets/{dataset_id}/merges", {"column": column}
        return self._http.call(Page[ClassMerge], "GET", route, params=params).data

    def _carry_over(self, dataset_id: str, request: dict[str, object]) -> Change:
        return self._http.call(Change, "POST", f"/datasets/{dataset_id}/carry-over", body=request)

    def advice(self, job_id: str) -> Advice:
        return self._http.call(Advice, "GET", f"/jobs/{job_id}/advice")

    def refine(self, job_id: str) -> Job:
        return self._start(f"/jobs/{job_id}/refine", None)

    def draw_audit(self, job_id: str, size: int = 100) -> Audit:
        return self._http.call(Audit, "POST", f"/jobs/{job_id}/audit", body={"size": size})

    def audit(self, job_id: str) -> Audit:
        return self._http.call(Audit, "GET", f"/jobs/{job_id}/audit")

    def request_verdict(self, job_id: str, **request: object) -> Verdict:
        route, headers = f"/jobs/{job_id}/verdict", {"Idempotency-Key": uuid.uuid4().hex}
        return self._http.call(Verdict, "POST", route, body=request, headers=headers)

    def verdict(self, job_id: str) -> Verdict:
        return self._http.call(Verdict, "GET", f"/jobs/{job_id}/verdict")

    def verdicts(self, job_id: str) -> Iterator[Verdict]:
        """Newest first."""
        return self._http.each(Verdict, f"/jobs/{job_id}/verdicts")

    def _start(self, route: str, fields: dict[str, object] | None) -> Job:
        # With the key, a request whose answer was lost can be sent again and makes no second job.
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        return self._http.call(Job, "POST", route, body=fields and _plain(fields), headers=headers)


def _plain(fields: dict[str, object]) -> dict[str, object]:
    return {
        name: value.model_dump() if isinstance(value, BaseModel) else value
        for name, value in fields.items()
    }
