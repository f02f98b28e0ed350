"""A typed client for a labelsieve server."""

import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from labelsieve.client.transport import Transport
from labelsieve.errors import UnavailableError
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.common import Label, Strategy
from labelsieve.schemas.datasets import Dataset, DatasetRow
from labelsieve.schemas.decisions import Action, Change, Decision, DecisionRecord
from labelsieve.schemas.findings import Finding
from labelsieve.schemas.jobs import Job, Metrics, Worker
from labelsieve.schemas.tables import Format
from labelsieve.schemas.verdicts import Verdict
from labelsieve.terminal.paths import PathLike
from labelsieve.terminal.progress import progress_bar

_POLL_SECONDS = 0.3


class Client:
    """Keyword arguments that are not spelt out here are the API's own fields and filters.

    Errors are `labelsieve.errors` classes, with the server's `code`.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, *, retries: int = 5
    ) -> None:
        """`key` defaults to the environment's LABELSIEVE_API_KEY."""
        key = os.environ.get("LABELSIEVE_API_KEY") if key is None else key
        self._http = Transport(url, key, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    # Datasets

    def upload(self, path: PathLike, **reading: object) -> Dataset:
        fields = {name: str(value) for name, value in reading.items() if value is not None}
        with Path(path).open("rb") as file:
            parts = {"file": (Path(path).name, file)}
            return self._http.call(Dataset, "POST", "/datasets", files=parts, data=fields)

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

    # Jobs

    def submit(self, dataset_id: str, **spec: object) -> Job:
        return self._start("/jobs", {"dataset_id": dataset_id, **spec})

    def jobs(self, **filters: object) -> Iterator[Job]:
        return self._http.each(Job, "/jobs", **filters)

    def job(self, job_id: str) -> Job:
        return self._http.call(Job, "GET", f"/jobs/{job_id}")

    def wait(self, job_id: str, *, timeout: float | None = None, progress: bool = True) -> Job:
        """Returns the job once it has succeeded, and raises its error if it ends otherwise."""
        started = time.monotonic()
        with progress_bar(shown=progress) as show:
            while not (job := self.job(job_id)).ended:
                show(job.progress)
                if timeout is not None and time.monotonic() - started > timeout:
                    message = f"Job {job_id} is still {job.state} after {timeout:g} seconds."
                    raise UnavailableError("wait_timed_out", message)
                time.sleep(_POLL_SECONDS)
        return job.checked()

    def cancel(self, job_id: str) -> Job:
        return self._http.call(Job, "POST", f"/jobs/{job_id}/cancel")

    def delete_job(self, job_id: str) -> None:
        self._http.send("DELETE", f"/jobs/{job_id}")

    def metrics(self, job_id: str) -> Metrics:
        return self._http.call(Metrics, "GET", f"/jobs/{job_id}/metrics")

    def workers(self) -> Iterator[Worker]:
        return self._http.each(Worker, "/workers")

    # Results

    def findings(self, job_id: str, **filters: object) -> Iterator[Finding]:
        """Most suspect first."""
        return self._http.each(Finding, f"/jobs/{job_id}/findings", **filters)

    def finding(self, job_id: str, row: int) -> Finding:
        return self._http.call(Finding, "GET", f"/jobs/{job_id}/findings/{row}")

    def export(
        self,
        job_id: str,
        path: PathLike,
        *,
        format: Format | None = None,
        strategy: Strategy | None = None,
        **options: object,
    ) -> Path:
        """Streams the cleaned file to `path`, whose extension picks the format unless it is given.

        Into a folder, the file goes in the upload's own format. It is whole or not there.
        """
        if format is None and not Path(path).is_dir():
            from labelsieve.files import output_for

            named = output_for(Path(path))
            format, options = named.format, {"gzip": named.gzip, **options}
        route = f"/jobs/{job_id}/export"
        return self._http.download(route, Path(path), format=format, strategy=strategy, **options)

    def download_model(self, job_id: str, path: PathLike) -> Path:
        return self._http.download(f"/jobs/{job_id}/model", Path(path))

    def predict(self, job_id: str, dataset_id: str, *, text: list[str] | None = None) -> Job:
        return self._start(f"/jobs/{job_id}/predictions", {"dataset_id": dataset_id, "text": text})

    # Review

    def decide(
        self, dataset_id: str, row: int, action: Action, label: Label | None = None, **more: object
    ) -> Decision:
        body = {"action": action, "label": label, **more}
        return self._http.call(
            Decision, "PUT", f"/datasets/{dataset_id}/decisions/{row}", body=body
        )

    def decide_all(
        self,
        job_id: str,
        action: Action,
        label: Label | None = None,
        *,
        by: str | None = None,
        **filters: object,
    ) -> Change:
        body, route = {"action": action, "label": label, "by": by}, f"/jobs/{job_id}/decisions"
        return self._http.call(Change, "POST", route, body=body, params=filters)

    def decisions(self, dataset_id: str, **filters: object) -> Iterator[DecisionRecord]:
        return self._http.each(DecisionRecord, f"/datasets/{dataset_id}/decisions", **filters)

    def withdraw(self, dataset_id: str, row: int, *, column: str | None = None) -> None:
        self._http.send(
            "DELETE", f"/datasets/{dataset_id}/decisions/{row}", params={"column": column}
        )

    def undo(self, dataset_id: str, change_id: str) -> None:
        self._http.send("DELETE", f"/datasets/{dataset_id}/changes/{change_id}")

    def carry_over(
        self, dataset_id: str, source_dataset_id: str, *, column: str | None = None
    ) -> Change:
        body = {"source_dataset_id": source_dataset_id, "column": column}
        return self._http.call(Change, "POST", f"/datasets/{dataset_id}/carry-over", body=body)

    def refine(self, job_id: str) -> Job:
        return self._start(f"/jobs/{job_id}/refine", None)

    def draw_audit(self, job_id: str, size: int = 100) -> Audit:
        """Draws the sample, or extends it to `size` rows. Answer them in order with `decide`."""
        return self._http.call(Audit, "POST", f"/jobs/{job_id}/audit", body={"size": size})

    def audit(self, job_id: str) -> Audit:
        return self._http.call(Audit, "GET", f"/jobs/{job_id}/audit")

    def request_verdict(self, job_id: str, **request: object) -> Verdict:
        """Pass the verdict's `id` to `wait`, and then to `verdict`."""
        route, headers = f"/jobs/{job_id}/verdict", {"Idempotency-Key": uuid.uuid4().hex}
        return self._http.call(Verdict, "POST", route, body=request, headers=headers)

    def verdict(self, job_id: str) -> Verdict:
        """A job's newest verdict, or the one whose own `id` is given."""
        return self._http.call(Verdict, "GET", f"/jobs/{job_id}/verdict")

    def _start(self, route: str, fields: dict[str, object] | None) -> Job:
        # With the key, a request whose answer was lost can be sent again and makes no second job.
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        return self._http.call(Job, "POST", route, body=fields and _plain(fields), headers=headers)


def _plain(fields: dict[str, object]) -> dict[str, object]:
    return {
        name: value.model_dump() if isinstance(value, BaseModel) else value
        for name, value in fields.items()
    }
