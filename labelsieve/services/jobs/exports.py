"""The cleaned file: the upload, with a strategy and people's decisions applied."""

import heapq
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labelsieve import files
from labelsieve.schemas.findings import ExportOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.access.records import find_dataset, find_job_with_findings
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import drops, findings, issues
from labelsieve.services.jobs.finding_records import FindingRecord
from labelsieve.services.jobs.issue_records import kinds_in
from labelsieve.services.jobs.outcomes import ExportRules
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.platform.storage import Download


def export(scope: Scope, job_id: str, asked: ExportOptions) -> Download:
    """A file that cannot be written is refused here, before any of it is sent."""
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        dataset = find_dataset(connection, scope, job.dataset_id)
        if asked.issues:
            issues.check_looked_for(job)
        rules = ExportRules.of_job(connection, job, asked.strategy)
        dropped = drops.for_issues(connection, job, rules, asked.drop)
    spec, strategy = JobSpec.model_validate(job.spec), rules.strategy
    plan = _Plan(scope.backend, job.id, rules, dropped)
    outcomes = plan.resampled(spec.seed) if strategy == "resample" else plan.outcomes()
    output = files.Output(asked.format, asked.gzip, asked.escape_formulas)
    with ExitStack() as stack:
        table = stack.enter_context(datasets.opened(scope.backend, dataset))
        if twins := (job.summary.get("reference") or {}).get("twins"):
            table.profile = files.with_twins(table.profile, spec.mapping, twins)
        chunks = files.cleaned_file(
            table,
            spec.mapping,
            outcomes,
            output,
            round_scores=strategy != "smooth",
            consensus=strategy == "consensus",
            issues=asked.issues,
        )
        name = files.cleaned_name(dataset.name, table, output)
        return Download(name, files.media_type(table, output), _then_close(chunks, stack.pop_all()))


def _then_close(chunks: Iterator[bytes], stack: ExitStack) -> Iterator[bytes]:
    with stack:
        yield from chunks


@dataclass(frozen=True)
class _Plan:
    backend: Backend
    job_id: str
    rules: ExportRules
    dropped: Collection[int]
    """The rows that are left out for an issue."""

    def outcomes(self) -> Iterator[files.RowOutcome]:
        return (outcome for outcome, _ in self._judged())

    def resampled(self, seed: int) -> Iterator[files.RowOutcome]:
        """Fills the place of each row left out for its label with a copy of one that stays."""
        left_out = pool = 0
        for outcome, teaches in self._judged():
            left_out += outcome.copies == 0 and outcome.row not in self.dropped
            pool += teaches and outcome.copies == 1
        picks = np.random.default_rng(seed).integers(max(pool, 1), size=left_out)
        extras = iter(np.bincount(picks, minlength=pool).tolist())
        for outcome, teaches in self._judged():
            copied = teaches and outcome.copies == 1
            yield outcome._replace(copies=1 + next(extras)) if copied else outcome

    def _judged(self) -> Iterator[tuple[files.RowOutcome, bool]]:
        """Each row's outcome, and whether it is a labelled training row."""
        found = findings.in_row_order(self.backend.db, self.job_id)
        # A row with no text has no finding, and may be decided too.
        decided = map(FindingRecord, sorted(self.rules.decisions))
        merged = heapq.merge(found, decided, key=lambda finding: finding.row)
        for row, entries in groupby(merged, key=lambda finding: finding.row):
            finding = next(entries)
            outcome = self.rules.outcome(finding)
            if finding.issues:
                copies = 0 if row in self.dropped else outcome.copies
                outcome = outcome._replace(issues=tuple(kinds_in(finding.issues)), copies=copies)
            labelled = finding.given is not None or outcome.label is not None
            yield outcome, labelled and not finding.held_out
