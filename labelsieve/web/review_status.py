"""How far the work on a job has come, and so what is worth doing next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from labelsieve.errors import NotFoundError
from labelsieve.evaluation.audit.estimation import SKIPPED_SHARE
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.decisions import Advice
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.verdicts import Verdict
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import advice, audits, browsing, verdicts

T = TypeVar("T")
Step = Literal["review", "audit", "refine", "verdict", "download"]

_ONE_SITTING = 100
"""With more flags than this, an audit comes first: it tells whether they are worth the time."""
_MANY_CHECKS = 300
"""After so many, nobody is urged to go on."""
_WORTH_LEARNING_FROM = 20
_ENOUGH = 0.95
"""Of an audit's rows. Fewer will do once it has been gone through, with some skipped."""


@dataclass(frozen=True)
class ReviewStatus:
    flags: browsing.RowCounts
    audit: Audit | None
    verdict: Verdict | None
    checked: int
    """The decisions made by looking at a row."""
    unlearnt: int
    """Of those, the ones that the job has not learnt from."""
    advice: Advice | None = None

    @property
    def next_step(self) -> Step:
        flags, audit, verdict = self.flags, self.audit, self.verdict
        may_stop = self.checked >= _MANY_CHECKS or bool(
            self.advice and self.advice.answer == "stop"
        )
        done: dict[Step, bool] = {
            "review": flags.decided == flags.rows or may_stop,
            "audit": audit is not None and _is_finished(audit),
            "refine": self.unlearnt < _WORTH_LEARNING_FROM,
            "verdict": verdict is not None and verdict.state == "succeeded",
        }
        first: list[Step] = ["audit"] if audit else []
        if flags.rows > _ONE_SITTING:
            first = ["audit", "refine"]
        return next((step for step in (*first, *done) if not done[step]), "download")


def _is_finished(audit: Audit) -> bool:
    if audit.counted >= _ENOUGH * audit.size:
        return True
    if audit.counted < (1 - SKIPPED_SHARE) * audit.size:
        return False
    return any(row.decision for row in audit.rows[-3:])


def status_of(scope: Scope, job: Job) -> ReviewStatus:
    """Of a job that has checked labels."""
    # Decisions in bulk are the model's own guesses, and teach it nothing.
    checked, unlearnt = browsing.count_looked_at(scope, job.id)
    return ReviewStatus(
        flags=browsing.count_decided(scope, job.id, FindingFilter(flagged=True)),
        audit=if_any(audits.get, scope, job.id),
        verdict=verdicts.newest_answered(scope, job.id) or if_any(verdicts.get, scope, job.id),
        checked=checked,
        unlearnt=unlearnt,
        advice=advice.get(scope, job.id),
    )


def if_any(get: Callable[[Scope, str], T], scope: Scope, job_id: str) -> T | None:
    """The job's audit or verdict, or None where nobody has asked for one."""
    try:
        return get(scope, job_id)
    except NotFoundError:
        return None
