"""Hands the job's embeddings and predictions to the checks."""

from labelsieve.arrays import Ints
from labelsieve.checks.registry import run_checks
from labelsieve.checks.results import CheckResult
from labelsieve.checks.rows import Rows
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS


def check_dataset(findings: Findings, context: Context) -> tuple[CheckResult, Ints | None]:
    """Also gives each row's neighbours, from the same search. Every batch must have been made."""
    rows = Rows(
        context.given,
        context.corpus.topics if context.corpus else None,
        context.plain_predictions,
        context.algebra,
        context.runtime.report,
    )
    shown = rows.neighbours and rows.neighbours.rows[:, : PARAMETERS.reasons.neighbours]
    return run_checks(rows, findings.flagged), shown
