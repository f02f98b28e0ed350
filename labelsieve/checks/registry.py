"""The list of checks, and the one call that runs them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from labelsieve.arrays import Bools
from labelsieve.checks.duplicates import find_duplicates
from labelsieve.checks.junk import find_junk
from labelsieve.checks.layout import lay_out
from labelsieve.checks.leaks import describe_held_out, find_leaks
from labelsieve.checks.outliers import find_outliers
from labelsieve.checks.overlaps import find_overlaps
from labelsieve.checks.results import CheckResult, FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.models.runtime import BackgroundReporter
from labelsieve.schemas.issues import Overlap

Check = Callable[[Rows], Iterable[FoundIssue | Overlap]]
"""One that lacks what it needs, such as an encoder, finds nothing."""

EARLY_CHECKS: tuple[Check, ...] = (find_outliers, find_duplicates, find_leaks, find_junk)
"""These read no predictions."""
CHECKS: tuple[Check, ...] = (*EARLY_CHECKS, find_overlaps)


class HeadStart:
    """Runs the early checks in a thread, while the caller fits the model that predicts.

    Each of the two has steps that use one core, and the other fills those gaps.
    """

    def __init__(self, rows: Rows) -> None:
        rows.report = self._report = BackgroundReporter(rows.report)
        thread = ThreadPoolExecutor(1)
        self._found = {each: thread.submit(self._run, each, rows) for each in EARLY_CHECKS}
        thread.shutdown(wait=False)

    def result(self, check: Check, rows: Rows) -> Iterable[FoundIssue | Overlap]:
        self._report.waited_for = True
        return self._found[check].result() if check in self._found else check(rows)

    def _run(self, check: Check, rows: Rows) -> list[FoundIssue | Overlap]:
        return list(check(rows))


def run_checks(rows: Rows, flagged: Bools, begun: HeadStart | None = None) -> CheckResult:
    """`flagged` has the rows whose label is doubted."""
    found: list[FoundIssue | Overlap] = []
    steps = len(CHECKS) + 1
    for done, check in enumerate(CHECKS, 1):
        found += begun.result(check, rows) if begun else check(rows)
        rows.report.progress("checking the dataset", done, steps)
    positions = lay_out(rows)
    rows.report.progress("checking the dataset", steps, steps)

    issues = [each for each in found if isinstance(each, FoundIssue)]
    # Junk is unlike other rows too, which is no second fault.
    junk = {each.example for each in issues if each.kind == "junk"}
    issues = [each for each in issues if each.kind != "outlier" or each.example not in junk]
    issues.sort(key=lambda each: (each.example, each.kind))
    overlaps = [each for each in found if isinstance(each, Overlap)]
    overlaps.sort(key=lambda each: -each.score)
    return CheckResult(issues, overlaps, describe_held_out(rows, flagged), positions)
