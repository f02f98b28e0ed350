"""`clean --fail-above`: the limits that a dataset must keep to, as a check in CI."""

import math
from typing import TYPE_CHECKING

from labelsieve.cli.options import ISSUE_KINDS
from labelsieve.errors import InputError, LabelsieveError

if TYPE_CHECKING:
    from labelsieve.schemas.summary import Summary

FLAGGED = "flagged"


def parse(typed: list[str] | None) -> dict[str, float]:
    """The largest share that passes, of the flagged rows and of each kind of issue."""
    limits = {}
    for each in typed or ():
        kind, _, number = each.rpartition("=")
        try:
            share = float(number)
        except ValueError:
            share = math.nan
        if kind not in ("", FLAGGED, *ISSUE_KINDS) or not 0 <= share <= 1:
            raise InputError(
                "invalid_option",
                f"--fail-above takes a share from 0 to 1, such as 0.05 or leak=0, not {each!r}. "
                f"The kinds are {', '.join(ISSUE_KINDS)}.",
            )
        limits[kind or FLAGGED] = share
    return limits


def check(summary: "Summary", method: str, limits: dict[str, float]) -> None:
    """Raises one error, which names every limit that is broken."""
    faults = [
        _of_flags(summary, method, share) if kind == FLAGGED else _of_issues(summary, kind, share)
        for kind, share in limits.items()
    ]
    if broken := [fault for fault in faults if fault]:
        raise LabelsieveError(broken[0][0], " ".join(message for _, message in broken))


def _of_flags(summary: "Summary", method: str, share: float) -> tuple[str, str] | None:
    from labelsieve.sentences import results

    # That a weak model flags nothing is no sign that nothing is wrong.
    if results.checked_nothing(summary) or not (summary.flagged or results.is_reliable(summary)):
        why = results.about_skill(summary) or f"{method} looks for no wrong labels."
        return "nothing_checked", f"--fail-above cannot pass, because no label was checked. {why}"
    if summary.flagged <= share * summary.usable:
        return None
    return "too_many_flags", (
        f"{summary.flagged / summary.usable:.1%} of the rows are flagged, which is above "
        f"--fail-above {share:g}."
    )


def _of_issues(summary: "Summary", kind: str, share: float) -> tuple[str, str] | None:
    limit, tested = f"--fail-above {kind}={share:g}", summary.held_out
    if kind not in summary.issues:
        return "nothing_checked", f"{limit} cannot pass, because the job did not look for issues."
    rows, noun = summary.crowd.items if summary.crowd else summary.rows, "rows"
    if kind == "leak":
        if tested is None:
            return "nothing_checked", (
                f"{limit} cannot pass, because no row is held out. Add --split or --test."
            )
        rows, noun = tested.rows, "held-out rows"
    if (found := summary.issues[kind]) <= share * rows:
        return None
    return "too_many_issues", (
        f"The issue `{kind}` is in {found:,} of {rows:,} {noun}, which is above {limit}."
    )
