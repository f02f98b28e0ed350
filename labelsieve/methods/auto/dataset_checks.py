"""Hands the job's embeddings and predictions to the checks."""

from functools import partial

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.checks.registry import run_checks
from labelsieve.checks.results import CheckResult
from labelsieve.checks.rows import Rows
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.embedding import unit


def check_dataset(findings: Findings, context: Context) -> tuple[CheckResult, Ints | None]:
    """Also gives each row's neighbours, from the same search. Every batch must have been made."""
    corpus = context.corpus
    rows = Rows(
        context.given,
        corpus.topics if corpus else None,
        partial(_forms, corpus) if corpus else None,
        context.plain_predictions,
        context.algebra,
        context.runtime.report,
    )
    result, found = run_checks(rows, findings.flagged), rows.neighbours
    return result, found.rows[:, : PARAMETERS.reasons.neighbours].copy() if found else None


def _forms(corpus: Corpus, rows: Ints) -> Matrix:
    return unit(np.sum([corpus.layers(rows, side)[:, 0] for side in range(corpus.sides)], axis=0))
