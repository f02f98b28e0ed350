"""The cleaned file: the upload, with a strategy and people's decisions applied."""

import heapq
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labelsieve import files
from labelsieve.labels import LabelKind
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.findings import ExportOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import find_dataset, find_job_with_findings
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import findings, specs
from labelsieve.services.jobs.finding_records import FindingRecord
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.platform.storage import Download
from labelsieve.services.review import job_decisions
from labelsieve.services.review.decision_log import decisions_by_row


def export(scope: Scope, job_id: str, asked: ExportOptions) -> Download:
    """A file that cannot be written is refused here, before any of it is sent."""
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        dataset = find_dataset(connection, scope, job.dataset_id)
        spec = JobSpec.model_validate(job.spec)
        decisions = decisions_by_row(connection, dataset.id, spec.mapping.label)
        withdrawn = job_decisions.learnt_by(connection, job).keys() - decisions.keys()
    strategy = asked.strategy or spec.strategy or "mark"
    specs.check_strategy(strategy, spec.mapping.task)
    kind = Summary.model_validate(job.summary).kind
    plan = _Plan(
        scope.backend, job.id, kind, strategy, decisions, withdrawn, job.kind == "predictions"
    )
    outcomes = plan.resampled(spec.seed) if strategy == "resample" else plan.outcomes()
    output = files.Output(asked.format, asked.gzip, asked.escape_formulas)
    with ExitStack() as stack:
        table = stack.enter_context(datasets.opened(scope.backend, dataset))
        chunks = files.cleaned_file(
            table, spec.mapping, outcomes, output, round_scores=strategy != "smooth"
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
    kind: LabelKind
    strategy: Strategy
    decisions: dict[int, RowDecision]
    withdrawn: Collection[int]
    """Rows whose findings repeat a decision that no longer stands. They are left as they are."""
    predicts: bool

    def outcomes(self) -> Iterator[files.RowOutcome]:
        return (outcome for outcome, _ in self._judged())

    def resampled(self, seed: int) -> Iterator[files.RowOutcome]:
        """Fills the place of each row left out with a copy of a labelled row that stays."""
        left_out = pool = 0
        for outcome, labelled in self._judged():
            left_out += outcome.copies == 0
            pool += labelled and outcome.copies == 1
        picks = np.random.default_rng(seed).integers(max(pool, 1), size=left_out)
        extras = iter(np.bincount(picks, minlength=pool).tolist())
        for outcome, labelled in self._judged():
            copied = labelled and outcome.copies == 1
            yield outcome._replace(copies=1 + next(extras)) if copied else outcome

    def _judged(self) -> Iterator[tuple[files.RowOutcome, bool]]:
        """Each row's outcome, and whether it has a label. A row with no text may be decided too."""
        found = ((f.row, f) for f in findings.in_row_order(self.backend.db, self.job_id))
        decided = ((row, None) for row in sorted(self.decisions))
        merged = heapq.merge(found, decided, key=lambda entry: entry[0])
        for row, entries in groupby(merged, key=lambda entry: entry[0]):
            finding = next(entries)[1]
            labelled = finding is not None and finding.given is not None
            if decision := self.decisions.get(row):
                yield _by_person(decision, finding), labelled or decision.label is not None
            elif row in self.withdrawn:
                yield files.RowOutcome(row, None, None, None, False, "given", 1), labelled
            elif finding is not None:
                yield self._by_model(finding), labelled

    def _by_model(self, finding: FindingRecord) -> files.RowOutcome:
        label = suggested = None
        if finding.suggested is not None and (finding.flagged or finding.given is None):
            suggested = self.kind.label(finding.suggested)
        if self.strategy == "repair" and finding.repairable:
            label = suggested
        elif self.strategy == "smooth" and finding.given is not None:
            label = finding.smoothed
        left_out = finding.flagged and self.strategy in ("discard", "resample")
        return files.RowOutcome(
            row=finding.row,
            label=label,
            suggested=suggested,
            p_wrong=finding.p_wrong,
            flagged=finding.flagged,
            source="given" if label is None and not self.predicts else "model",
            copies=0 if left_out else 1,
        )


def _by_person(decision: RowDecision, finding: FindingRecord | None) -> files.RowOutcome:
    return files.RowOutcome(
        row=decision.row,
        label=decision.label,
        suggested=None,
        p_wrong=None if finding is None else finding.p_wrong,
        flagged=False,
        source="person",
        copies=0 if decision.action == "drop" else 1,
    )
