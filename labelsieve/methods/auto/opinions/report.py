"""What a job says of its opinions: on each finding, in its summary, and in warnings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.opinions.model import OpinionModel
from labelsieve.methods.auto.opinions.voter import Voter
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.interface import OpinionResult
from labelsieve.schemas.opinions import JUDGE, Opinion, OpinionSource

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge

_FEW_VOTES = 30
_ROWS_TO_REVIEW = 20
_MAX_QUIET_REPAIRS = 0.05
_MAX_QUIET_ABSTENTIONS = 0.2


class OpinionReport:
    def __init__(self, model: OpinionModel, context: Context, judge: "Judge | None") -> None:
        self._model, self._context, self._judge = model, context, judge
        examples = context.given
        self._names = [*examples.opinion_names, *([JUDGE] if judge else [])]
        self._voters = {voter.column: voter for voter in model.voters}
        self._of_example: dict[int, list[Opinion]] = {}
        for column, name in enumerate(examples.opinion_names):
            votes = model.votes[:, column]
            for row in np.flatnonzero(~np.isnan(votes)).tolist():
                opinion = Opinion(source=name, label=examples.label(votes[row]))
                self._of_example.setdefault(row, []).append(opinion)
        for row, answer in judge.answers(examples.texts).items() if judge else ():
            opinion = Opinion(source=JUDGE, label=answer.label, reason=answer.reason)
            self._of_example.setdefault(row, []).append(opinion)

    def result(self, findings: Findings) -> OpinionResult:
        sources = [self._source(column, findings) for column in range(len(self._names))]
        return OpinionResult(self._of_example, sources, self._judge.usage if self._judge else None)

    def add_to_reasons(self, reasons: Sequence[str | None], findings: Findings) -> list[str | None]:
        """A vote for another label comes first. The model's own reason stays only if the model
        had doubts of its own, since it would otherwise speak of a likeness that it never saw."""
        extended, examples = list(reasons), findings.examples
        doubted = self._model.unaided_p_wrong >= PARAMETERS.findings.min_flagged
        unverified = findings.flagged & np.isnan(findings.verified)
        for row in np.flatnonzero(unverified).tolist():
            sentences = [self._sentence(row, voter.column) for voter in self._model.used]
            outvoted = any(
                abs(self._model.votes[row, voter.column] - examples.labels[row]) > 0
                for voter in self._model.used
            )
            if doubted[row] or examples.ratings is not None or not self._model.used:
                sentences.append(reasons[row])
            elif not outvoted:
                suggested = examples.kind.show(findings.suggested[row])
                sentences.append(f"Second opinions on rows like it point to {suggested}.")
            extended[row] = " ".join(filter(None, sentences))
        return extended

    def warn(self, findings: Findings) -> None:
        report, judge = self._context.runtime.report, self._judge
        if judge:
            judge.warn(report)
            if judge.abstentions > _MAX_QUIET_ABSTENTIONS * judge.usage.rows:
                report.warn(
                    "judge_abstained",
                    f"{judge.abstentions:,} of the judge's {judge.usage.rows:,} answers gave no "
                    "valid label, and count as no vote. Say what the labels mean in `guidelines`, "
                    "or use a stronger model.",
                )
        for column in range(len(self._names)):
            voter = self._voters.get(column)
            if voter is None and not self._is_judge(column):
                report.warn("opinions_ignored", f"{self._title(column)} has no opinion to use.")
            elif voter and voter.standing != "used":
                code = "judge_ignored" if self._is_judge(column) else "opinions_ignored"
                report.warn(code, f"{self._title(column)} {self._fault(voter)}")
        if self._model.used and self._model.trust < 1 / 2 and self._model.overruled_rows:
            report.warn(
                "opinions_unproven",
                "Nothing shows that the opinions are right more often than the labels where the "
                "two differ, so such rows are flagged, and few are repaired on an opinion's word. "
                f"Review {_ROWS_TO_REVIEW} of them and refine the job, and it will repair what "
                "they bear out.",
            )
        unseen = findings.repairable & np.isnan(findings.verified)
        checked = (findings.voted & ~np.isnan(findings.verified)).sum()
        if self._model.used and unseen.mean() > _MAX_QUIET_REPAIRS and checked < _ROWS_TO_REVIEW:
            report.warn(
                "opinions_unchecked",
                f"{unseen.sum():,} repairs rest in part on opinions that no person has checked. "
                "Mistakes that a second opinion makes in a pattern look just like wrong labels, so "
                f"review {_ROWS_TO_REVIEW} flagged rows and refine the job before you take them.",
            )

    def _fault(self, voter: Voter) -> str:
        votes = len(voter.rows)
        if voter.standing == "copy":
            return (
                "repeats the labels even on the rows that look wrong, so it was ignored. The "
                "labels may have come from it."
            )
        if votes < _FEW_VOTES:
            return (
                f"has only {votes:,} {'vote' if votes == 1 else 'votes'}, too few to show that it "
                f"is better than chance, so it was ignored. It needs about {_FEW_VOTES}."
            )
        advice = "Check that its labels mean what the file's do."
        if self._is_judge(voter.column):
            advice = "Say what the labels mean in `guidelines`, or use a stronger model."
        return f"is no better than chance on {votes:,} rows, so it was ignored. {advice}"

    def _source(self, column: int, findings: Findings) -> OpinionSource:
        voter, examples = self._voters.get(column), self._context.examples
        used = voter in self._model.used
        return OpinionSource(
            source=self._names[column],
            votes=int((~np.isnan(self._model.votes[:, column])).sum()),
            accuracy=self._accuracy(voter, findings.tolerance) if voter else None,
            noise=float(findings.p_wrong[examples.labelled].mean()) if used else None,
            used=used,
        )

    def _accuracy(self, voter: Voter, tolerance: float) -> float:
        """On the rows that it has votes for. Verified rows outweigh the estimate as they add up.

        People mostly verify disputed rows, so those are kept apart from the others.
        """
        belief, sample = self._model.of_sample, self._context.sample
        right = np.abs(belief.candidates - voter.votes[:, None]) <= tolerance
        estimates = (belief.probabilities * right).sum(axis=1)
        if voter in self._model.used:
            estimates *= 1 - self._model.hidden_errors
        hits, known = np.abs(voter.votes - sample.verified) <= tolerance, ~np.isnan(sample.verified)
        agreed = np.abs(voter.votes - sample.examples.labels) <= tolerance
        total, prior = 0.0, PARAMETERS.opinions.prior_disagreements
        for rows in filter(np.any, (voter.voted & agreed, voter.voted & ~agreed)):
            share = (prior * estimates[rows].mean() + hits[rows].sum()) / (
                prior + known[rows].sum()
            )
            total += share * rows.sum()
        return float(np.clip(total / len(voter.rows), 0, 1))

    def _sentence(self, row: int, column: int) -> str | None:
        examples, vote = self._context.given, self._model.votes[row, column]
        if np.isnan(vote):
            return None
        if vote == examples.labels[row]:
            return f"{self._title(column)} agrees with the label."
        reason = self._of_example[row][-1].reason if self._is_judge(column) else None
        said = f"{self._title(column)} says {examples.kind.show(vote)}"
        return f"{said}: “{reason}”" if reason else f"{said}."

    def _title(self, column: int) -> str:
        return "The judge" if self._is_judge(column) else f"The column “{self._names[column]}”"

    def _is_judge(self, column: int) -> bool:
        return column == len(self._context.given.opinion_names)
