"""The session on this machine's data directory. It calls the services, and runs its own jobs."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from labelsieve.schemas.audits import Audit, AuditRequest
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.crowds import Rater, RaterQuery
from labelsieve.schemas.datasets import Dataset, ImportRequest, Usage
from labelsieve.schemas.decisions import (
    Advice,
    BulkDecision,
    CarryOver,
    Change,
    ClassMerge,
    Decision,
    DecisionQuery,
    DecisionRecord,
    DecisionRequest,
    MergeRequest,
)
from labelsieve.schemas.findings import (
    DatasetMap,
    DroppedRow,
    DropQuery,
    ExportOptions,
    Finding,
    FindingFilter,
    FindingQuery,
    MapQuery,
)
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue, IssueQuery
from labelsieve.schemas.jobs import Job, JobQuery
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.problem import validated
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.schemas.verdicts import Verdict, VerdictRequest
from labelsieve.services.datasets import datasets, erasure, usage
from labelsieve.services.jobs import (
    dataset_map,
    drops,
    exports,
    findings,
    follow_ups,
    issues,
    jobs,
    raters,
    specs,
)
from labelsieve.services.platform.backend import Scope, operator_scope
from labelsieve.services.review import advice, audits, carry_over, decisions, merges, verdicts
from labelsieve.session import JobFile, Session


class LocalSession(Session):
    """A job runs only while it is waited for, unless a server on the same database claims it."""

    _poll_seconds = 0.05
    _page_size = 5000

    def __init__(self, scope: Scope | None = None) -> None:
        self.scope = scope or operator_scope()

    def close(self) -> None:
        """Nothing runs between calls, so there is nothing to end."""

    # Datasets

    def _upload(self, path: Path, reading: dict[str, object]) -> Dataset:
        return datasets.create(self.scope, path, path.name, validated(Reading, reading))

    def _import(self, request: dict[str, object]) -> Dataset:
        from labelsieve.services.datasets import imports

        return imports.create(self.scope, validated(ImportRequest, request))

    def dataset(self, dataset_id: str) -> Dataset:
        return datasets.get(self.scope, dataset_id)

    def delete_dataset(self, dataset_id: str) -> None:
        erasure.erase(self.scope, dataset_id)

    def usage(self) -> Usage:
        return usage.get(self.scope)

    # Jobs

    def judge_offer(self, dataset_id: str, **spec: object) -> JudgeOffer:
        return specs.judge_offer(self.scope, validated(JobSpec, {"dataset_id": dataset_id, **spec}))

    def submit(self, dataset_id: str, **spec: object) -> Job:
        return jobs.submit(self.scope, validated(JobSpec, {"dataset_id": dataset_id, **spec}))

    def job(self, job_id: str) -> Job:
        return jobs.get(self.scope, job_id)

    def job_page(self, **query: object) -> Page[Job]:
        return jobs.page(self.scope, validated(JobQuery, query))

    def cancel(self, job_id: str) -> Job:
        return jobs.cancel(self.scope, job_id)

    def delete_job(self, job_id: str) -> None:
        jobs.erase(self.scope, job_id)

    @contextmanager
    def _running(self, job_id: str) -> Iterator[None]:
        # Imported on use, as the report is, so that the commands that only read start quickly.
        from labelsieve.worker.loops import housekeeping
        from labelsieve.worker.repeating import repeating
        from labelsieve.worker.runner import run_job

        backend, stopping = self.scope.backend, threading.Event()
        with (
            housekeeping(backend),
            repeating(lambda: run_job(backend, job_id, stopping), 0.5, stopping),
        ):
            yield

    # Results

    def finding_page(self, job_id: str, **query: object) -> Page[Finding]:
        return findings.page(self.scope, job_id, validated(FindingQuery, query))

    def issue_page(self, job_id: str, **query: object) -> Page[Issue]:
        return issues.page(self.scope, job_id, validated(IssueQuery, query))

    def test_row_page(self, job_id: str, **query: object) -> Page[DoubtedTestRow]:
        return issues.doubted_test_rows(self.scope, job_id, validated(Paging, query))

    def rater_page(self, job_id: str, **query: object) -> Page[Rater]:
        return raters.page(self.scope, job_id, validated(RaterQuery, query))

    def dropped_page(self, job_id: str, **query: object) -> Page[DroppedRow]:
        return drops.page(self.scope, job_id, validated(DropQuery, query))

    def map(self, job_id: str, **query: object) -> DatasetMap:
        return dataset_map.points(self.scope, job_id, validated(MapQuery, query))

    @contextmanager
    def _open(
        self, job_id: str, file: JobFile, **options: object
    ) -> Iterator[tuple[str, Iterable[bytes]]]:
        if file == "export":
            download = exports.export(self.scope, job_id, validated(ExportOptions, options))
        elif file == "model":
            download = follow_ups.model(self.scope, job_id)
        else:
            from labelsieve.web.report import report

            download = report(self.scope, job_id)
        yield download.name, download.chunks

    # Review

    def _decide(self, dataset_id: str, row: int, request: dict[str, object]) -> Decision:
        return decisions.decide(self.scope, dataset_id, row, validated(DecisionRequest, request))

    def _decide_all(
        self, job_id: str, filters: dict[str, object], request: dict[str, object]
    ) -> Change:
        which, asked = validated(FindingFilter, filters), validated(BulkDecision, request)
        return decisions.decide_all(self.scope, job_id, which, asked)

    def decision_page(self, dataset_id: str, **query: object) -> Page[DecisionRecord]:
        return decisions.page(self.scope, dataset_id, validated(DecisionQuery, query))

    def withdraw(
        self, dataset_id: str, row: int, *, column: str | None = None, expected: str | None = None
    ) -> str | None:
        return decisions.withdraw(self.scope, dataset_id, row, column, expected)

    def undo(self, dataset_id: str, change_id: str) -> None:
        decisions.undo(self.scope, dataset_id, change_id)

    def merge(self, dataset_id: str, merged: str, into: str, **more: object) -> ClassMerge:
        request = {"merged": str(merged), "into": str(into), **more}
        return merges.merge(self.scope, dataset_id, validated(MergeRequest, request))

    def merges(self, dataset_id: str, *, column: str | None = None) -> list[ClassMerge]:
        return merges.standing(self.scope, dataset_id, column)

    def _carry_over(self, dataset_id: str, request: dict[str, object]) -> Change:
        return carry_over.carry_over(self.scope, dataset_id, validated(CarryOver, request))

    def advice(self, job_id: str) -> Advice:
        return advice.get(self.scope, job_id)

    def refine(self, job_id: str) -> Job:
        return follow_ups.refine(self.scope, job_id)

    def draw_audit(self, job_id: str, size: int = 100) -> Audit:
        return audits.draw(self.scope, job_id, validated(AuditRequest, {"size": size}))

    def audit(self, job_id: str) -> Audit:
        return audits.get(self.scope, job_id)

    def request_verdict(self, job_id: str, **request: object) -> Verdict:
        return verdicts.request(self.scope, job_id, validated(VerdictRequest, request))

    def verdict(self, job_id: str) -> Verdict:
        return verdicts.get(self.scope, job_id)
