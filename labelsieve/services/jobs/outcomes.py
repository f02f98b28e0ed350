"""What becomes of one row in an export: a person's decision, else the strategy, and then merges."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from labelsieve.files import RowOutcome
from labelsieve.labels import LabelKind
from labelsieve.schemas.common import Label, Strategy
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record
from labelsieve.services.jobs import specs
from labelsieve.services.jobs.finding_records import FindingRecord, label_of
from labelsieve.services.review import job_decisions, merges
from labelsieve.services.review.decision_log import decisions_by_row
from labelsieve.services.review.decision_rules import renamed


@dataclass(frozen=True)
class ExportRules:
    kind: LabelKind
    strategy: Strategy
    decisions: dict[int, RowDecision]
    withdrawn: Collection[int]
    """Rows whose findings repeat a decision that no longer stands. They are left as they are."""
    merged: dict[str, str]
    """The class that each merged class has become."""
    predicts: bool
    is_crowd: bool

    @classmethod
    def of_job(cls, connection: Connection, job: Record, asked: Strategy | None) -> Self:
        spec = JobSpec.model_validate(job.spec)
        mapping, strategy = spec.mapping, asked or spec.export_strategy
        specs.check_strategy(strategy, mapping)
        decisions = decisions_by_row(connection, job.dataset_id, mapping.label)
        # Where every rating keeps its row, an item's merged label would overwrite them all.
        keeps_ratings = mapping.item is not None and strategy != "consensus"
        return cls(
            kind=Summary.model_validate(job.summary).kind,
            strategy=strategy,
            decisions=decisions,
            withdrawn=job_decisions.learnt_by(connection, job).keys() - decisions.keys(),
            merged={} if keeps_ratings else merges.of_job(connection, job),
            predicts=job.kind == "predictions",
            is_crowd=mapping.is_crowd,
        )

    @property
    def discards(self) -> bool:
        return self.strategy in ("discard", "resample")

    def outcome(self, finding: FindingRecord) -> RowOutcome:
        if decision := self.decisions.get(finding.row):
            outcome = _by_person(decision, finding)
        elif finding.row in self.withdrawn:
            outcome = RowOutcome(finding.row, None, None, None, False, "given", 1)
        else:
            outcome = self._by_model(finding)
        if self.merged:
            outcome = self._after_merges(outcome, label_of(self.kind, finding.given))
        return self._of_item(outcome, finding) if self.is_crowd else outcome

    def _by_model(self, finding: FindingRecord) -> RowOutcome:
        label: Label | None = None
        suggested, p_wrong, changed = None, finding.p_wrong, False
        if finding.flagged or finding.given is None:
            suggested = label_of(self.kind, finding.suggested)
        open_to_change = finding.given is not None and not finding.held_out
        if self.strategy == "consensus" and open_to_change and finding.confidence is not None:
            label, p_wrong = label_of(self.kind, finding.consensus), 1 - finding.confidence
            changed = finding.consensus != finding.given
        elif self.strategy == "repair" and finding.repairable and not finding.held_out:
            label, changed = suggested, True
        elif self.strategy == "smooth" and open_to_change:
            label, changed = finding.smoothed, finding.smoothed is not None
        return RowOutcome(
            row=finding.row,
            label=label,
            suggested=suggested,
            p_wrong=p_wrong,
            flagged=finding.flagged,
            source="model" if changed or self.predicts else "given",
            copies=0 if finding.flagged and self.discards and not finding.held_out else 1,
        )

    def _of_item(self, outcome: RowOutcome, finding: FindingRecord) -> RowOutcome:
        majority = label_of(self.kind, finding.given)
        outcome = outcome._replace(majority=majority)
        if self.strategy != "consensus":
            return outcome
        # The item's one row must not be left with the label of whoever rated it first.
        label = majority if outcome.label is None else outcome.label
        p_wrong = outcome.p_wrong
        if decision := self.decisions.get(finding.row):
            # Here `p_wrong` is about the label that is written, and not about the majority's.
            if not decision.in_bulk:
                p_wrong = 0.0
            elif label != majority:
                agreed = label == label_of(self.kind, finding.consensus)
                p_wrong = 1 - finding.confidence if agreed and finding.confidence else None
        return outcome._replace(label=label, p_wrong=p_wrong)

    def _after_merges(self, outcome: RowOutcome, given: Label | None) -> RowOutcome:
        suggested = renamed(outcome.suggested, self.merged)
        outcome = outcome._replace(suggested=suggested)
        if given is not None and suggested == renamed(given, self.merged):
            # The doubt was only about which of the merged classes it is.
            outcome = RowOutcome(outcome.row, None, None, outcome.p_wrong, False, "given", 1)
        before = given if outcome.label is None else outcome.label
        if (after := renamed(before, self.merged)) == before:
            return outcome
        source = "person" if outcome.source == "given" else outcome.source
        return outcome._replace(label=after, source=source)


def _by_person(decision: RowDecision, finding: FindingRecord) -> RowOutcome:
    return RowOutcome(
        row=decision.row,
        label=decision.label,
        suggested=None,
        p_wrong=finding.p_wrong,
        flagged=False,
        source="person",
        copies=0 if decision.action == "drop" else 1,
    )
