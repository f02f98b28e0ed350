"""The list of checks, and the one call that runs them."""

from collections.abc import Callable, Iterable

from labelsieve.arrays import Bools
from labelsieve.checks.duplicates import find_duplicates
from labelsieve.checks.junk import find_junk
from labelsieve.checks.layout import lay_out
from labelsieve.checks.leaks import describe_held_out, find_leaks
from labelsieve.checks.outliers import find_outliers
from labelsieve.checks.overlaps import find_overlaps
from labelsieve.checks.results import CheckResult, FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.schemas.issues import Overlap

Check = Callable[[Rows], Iterable[FoundIssue | Overlap]]
"""One that lacks what it needs, such as an encoder, finds nothing."""

CHECKS: tuple[Check, ...] = (
    find_outliers,
    find_duplicates,
    find_leaks,
    find_junk,
    find_overlaps,
)


def run_checks(rows: Rows, flagged: Bools) -> CheckResult:
    """`flagged` has the rows whose label is doubted."""
    found: list[FoundIssue | Overlap] = []
    steps = len(CHECKS) + 1
    for done, check in enumerate(CHECKS, 1):
        found += check(rows)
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
