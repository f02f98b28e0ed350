"""How far the work on a job has come, and so what is worth doing next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from labelsieve.errors import NotFoundError
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.decisions import DecisionQuery
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.verdicts import Verdict
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import audits, browsing, decisions, verdicts

T = TypeVar("T")
Step = Literal["review", "audit", "refine", "verdict", "download"]

_ONE_SITTING = 100
"""With more flags than this, an audit comes first: it tells whether they are worth the time."""
_MANY_CHECKS = 300
"""After so many, nobody is urged to go on."""
_WORTH_LEARNING_FROM = 20
_ENOUGH = 0.9
"""Of an audit's rows. The rest may be ones that nobody can judge."""


@dataclass(frozen=True)
class ReviewStatus:
    flags: browsing.RowCounts
    audit: Audit | None
    verdict: Verdict | None
    checked: int
    """Of the latest decisions, those made by looking at a row."""
    unlearnt: int
    """Of those, the ones that the job has not learnt from."""

    @property
    def next_step(self) -> Step:
        flags, audit, verdict = self.flags, self.audit, self.verdict
        done: dict[Step, bool] = {
            "review": flags.decided == flags.rows or self.checked >= _MANY_CHECKS,
            "audit": audit is not None and audit.counted >= _ENOUGH * audit.size,
            "refine": self.unlearnt < _WORTH_LEARNING_FROM,
            "verdict": verdict is not None and verdict.state == "succeeded",
        }
        first: list[Step] = ["audit", "refine"] if flags.rows > _ONE_SITTING else []
        return next((step for step in (*first, *done) if not done[step]), "download")


def status_of(scope: Scope, job: Job) -> ReviewStatus:
    """Of a job that has checked labels."""
    audit = if_any(audits.get, scope, job.id)
    newest = DecisionQuery(column=job.spec.mapping.label, limit=2 * _MANY_CHECKS)
    decided = decisions.page(scope, job.spec.dataset_id, newest).data
    # Decisions in bulk are the model's own guesses, and teach it nothing.
    looked_at = [each for each in decided if not each.in_bulk]
    return ReviewStatus(
        flags=browsing.count_decided(scope, job.id, FindingFilter(flagged=True)),
        audit=audit,
        verdict=if_any(verdicts.get, scope, job.id),
        checked=len(looked_at),
        unlearnt=sum(job.kind == "clean" or each.at > job.created_at for each in looked_at),
    )


def if_any(get: Callable[[Scope, str], T], scope: Scope, job_id: str) -> T | None:
    """The job's audit or verdict, or None where nobody has asked for one."""
    try:
        return get(scope, job_id)
    except NotFoundError:
        return None
