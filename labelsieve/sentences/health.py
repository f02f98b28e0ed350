"""What is wrong with a dataset besides its labels, and what its test rows show."""

from typing import NamedTuple

from labelsieve.schemas.issues import IssueKind, Overlap
from labelsieve.schemas.summary import Summary
from labelsieve.sentences.figures import count
from labelsieve.sentences.reference import about_history


class IssueWords(NamedTuple):
    title: str
    badge: str
    """What one such row is called."""
    meaning: str
    """It follows a count of rows."""


ISSUES: dict[IssueKind, IssueWords] = {
    "duplicate": IssueWords("Copies", "copy", "with the same text as another, or nearly"),
    "leak": IssueWords("Leaks", "leak", "held out, but copied from training"),
    "outlier": IssueWords("Outliers", "outlier", "unlike any other"),
    "junk": IssueWords("Junk", "junk", "of gibberish, markup, a placeholder or a stray language"),
}
_MEASURES = {"accuracy": "accuracy", "pearson": "Pearson r", "f1": "F1"}
_MOST_OVERLAPS = 3


def meaning(kind: IssueKind, summary: Summary) -> str:
    if kind == "outlier" and summary.reference:
        return "unlike the earlier rows"
    return ISSUES[kind].meaning


def lines(summary: Summary) -> list[str]:
    """Empty for a job that did not look."""
    found = [
        f"{words.title}: {count(rows, 'row')} {meaning(kind, summary)}."
        for kind, words in ISSUES.items()
        if (rows := summary.issues.get(kind))
    ]
    found += map(about_overlap, summary.overlaps[:_MOST_OVERLAPS])
    if summary.issues and not found:
        found = ["No copies, outliers or junk were found."]
    found += [about_history(summary.reference)] if summary.reference else []
    return [line for line in (*found, about_held_out(summary), about_leaks(summary)) if line]


def about_overlap(overlap: Overlap) -> str:
    first, second = overlap.classes
    return f"“{first}” and “{second}” may be one class: their texts hardly tell them apart."


def about_held_out(summary: Summary) -> str:
    if (held := summary.held_out) is None:
        return ""
    said = f"The {count(held.rows, 'test row')} taught the model nothing, and it changes none."
    if not held.flagged:
        return said
    return f"{said} {held.flagged:,} {'is' if held.flagged == 1 else 'are'} flagged for a person."


def about_leaks(summary: Summary) -> str:
    """How much the leaks flatter a test score. Empty where there are none."""
    held = summary.held_out
    if held is None or not held.leaks:
        return ""
    if held.leaks == held.rows:
        return "Every test row copies a training row, so a score on them says little."
    if held.score is None or held.score_without_leaks is None or held.measure is None:
        return ""
    gain = round(held.score, 3) - round(held.score_without_leaks, 3)  # As they are shown.
    if held.measure == "accuracy":
        shown, by = "{:.1%}", f"{100 * gain:.1f} points"
    else:
        shown, by = "{:.3f}", f"{gain:.3f}"
    scores = (
        f"a simple model's {_MEASURES[held.measure]} is {shown.format(held.score)} with them, "
        f"and {shown.format(held.score_without_leaks)} without"
    )
    if round(gain, 3) <= 0:
        return f"The leaks do not flatter the test score here: {scores}."
    return f"The leaks flatter the test score by {by}: {scores}."
