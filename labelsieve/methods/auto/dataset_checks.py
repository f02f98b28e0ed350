"""Hands the job's embeddings and predictions to the checks."""

from labelsieve.arrays import Ints
from labelsieve.checks.registry import HeadStart, run_checks
from labelsieve.checks.results import CheckResult
from labelsieve.checks.rows import Rows
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.algebra import algebra_for
from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples


class DatasetChecks:
    def __init__(self, examples: Examples, corpus: Corpus | None, runtime: Runtime) -> None:
        topics, forms = (corpus.topics, corpus.forms) if corpus else (None, None)
        self._rows = Rows(examples, topics, forms, None, algebra_for(runtime), runtime.report)
        # On a GPU they would compete for its memory with the detector.
        beside = runtime.threads > 1 and resolve_device(runtime) == "cpu"
        self._begun = HeadStart(self._rows) if beside else None

    def finish(self, findings: Findings, context: Context) -> tuple[CheckResult, Ints | None]:
        """Also gives each row's neighbours. Every batch must have been made."""
        rows = self._rows
        rows.predictions = context.plain_predictions
        result, found = run_checks(rows, findings.flagged, self._begun), rows.neighbours
        return result, found.rows[:, : PARAMETERS.reasons.neighbours].copy() if found else None
