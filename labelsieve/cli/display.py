"""Prints results for people. Users' text is shown as text, never as markup or terminal codes."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelsieve.cli.options import command_line
from labelsieve.labels import KINDS, label_text
from labelsieve.schemas.common import Notice, Page, Strategy
from labelsieve.schemas.crowds import Rater, Vote
from labelsieve.schemas.findings import DroppedRow, Finding
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue, RelatedRow
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.opinions import Opinion
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.sentences import crowds, health, opinions, results
from labelsieve.sentences.figures import count

_CELL_LENGTH = 160


def print_json(model: BaseModel) -> None:
    # A newer server may have sent values that the schemas do not list.
    print(json.dumps(model.model_dump(mode="json", warnings=False), indent=2))


def print_warnings(warnings: Iterable[Notice]) -> None:
    for warning in warnings:
        print(f"Warning: {printable(warning.message)}", file=sys.stderr)


def print_risk(summary: Summary | None, strategy: Strategy | None) -> None:
    if summary and (risk := results.risk(summary, strategy)):
        print(f"Warning: {risk} `--strategy mark` changes no label.", file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(_cell(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console()
    console.width = console.width if console.is_terminal else 120
    console.print(table)


def print_more(page: Page[Any]) -> None:
    if page.has_more:
        print(f"For more, add --after {page.next}")
    elif not page.data:
        print("There are none.")


def print_findings(findings: Sequence[Finding]) -> None:
    if not findings:
        return
    columns: dict[str, list[object]] = {
        "row": [f.row for f in findings],
        "p_wrong": [_share(f.p_wrong) for f in findings],
        "flag": [results.LEVELS.get(f.level or "", f.level) for f in findings],
        "given": [f.given for f in findings],
        "suggested": [f.suggested for f in findings],
    }
    if any(f.consensus for f in findings):
        columns["majority"] = columns.pop("given")
        del columns["suggested"], columns["flag"]
    # These have a column only where some row has one.
    extras: dict[str, list[object]] = {
        "consensus": [f.consensus and f.consensus.label for f in findings],
        "confidence": [f.consensus and _share(f.consensus.confidence) for f in findings],
        "votes": [f.consensus and _tally(f.consensus.votes) for f in findings],
        "opinions": [", ".join(map(_opinion, f.opinions)) or None for f in findings],
        "also": [", ".join(["held out"] * f.held_out + f.issues) or None for f in findings],
    }
    columns |= {name: cells for name, cells in extras.items() if set(cells) != {None}}
    columns["text"] = [" | ".join(f.texts) for f in findings]
    print_table(list(columns), zip(*columns.values(), strict=True))


def print_test_rows(rows: Sequence[DoubtedTestRow]) -> None:
    if cells := [
        (r.row, _share(r.p_wrong), r.given, r.suggested, " | ".join(r.texts)) for r in rows
    ]:
        print_table(("test row", "p_wrong", "given", "suggested", "text"), cells)


def print_issues(issues: Sequence[Issue], spec: JobSpec) -> None:
    def name(row: RelatedRow) -> str:
        other = "earlier" if spec.reference_job_id else "test"
        return str(row.row) if row.dataset_id == spec.dataset_id else f"{other} {row.row}"

    def copies(issue: Issue) -> str:
        if issue.kind == "outlier" and issue.group is not None:
            return f"--group {issue.group}"
        more = (issue.group_rows or 0) - len(issue.related) - 1
        rest = f" and {more:,} more (--group {issue.group})" if more > 0 else ""
        return ", ".join(map(name, issue.related)) + rest

    rows = [
        (name(i), i.kind, _share(i.score), copies(i), i.reason, i.given, " | ".join(i.texts))
        for i in issues
    ]
    if rows:
        print_table(("row", "kind", "score", "copies", "reason", "given", "text"), rows)


def print_raters(raters: Sequence[Rater]) -> None:
    rows = [
        (
            r.rater,
            r.ratings,
            f"{r.accuracy:.0%} ({r.low:.0%} to {r.high:.0%})",
            crowds.STANDINGS.get(r.standing, r.standing),
            r.description,
        )
        for r in raters
    ]
    if rows:
        print_table(("rater", "ratings", "accuracy", "standing", "notes"), rows)


def print_dropped(
    rows: Iterable[DroppedRow], job_id: str, asked: Mapping[str, Any], server: str | None
) -> None:
    """`asked` has the export's `drop`, and its `strategy` if it named one."""
    causes = Counter(row.cause for row in rows)
    if not causes:
        return print("No row was left out.")
    flags = [f"--drop {shlex.quote(kind)}" for kind in asked["drop"]]
    flags += [f"--strategy {asked['strategy']}"] if "strategy" in asked else []
    counts = ", ".join(f"{cause} {rows:,}" for cause, rows in causes.most_common())
    command = command_line(f"dropped {job_id} {' '.join(flags)}", server)
    return print(f"Left out {count(causes.total(), 'row')} ({counts}): {command}")


def print_webhook(job: Job) -> None:
    if job.webhook and job.webhook.error:
        print(f"Warning: the webhook failed. {printable(job.webhook.error)}", file=sys.stderr)


def print_summary(job: Job, server: str | None = None) -> None:
    summary, mapping = job.summary, job.spec.mapping
    if summary is None:
        return
    if summary.noise is None:
        print(f"Ran on {summary.usable:,} rows, and checked no labels.")
        return
    # A newer server may have more kinds.
    kind = summary.kind.describe(summary.classes) if summary.task in KINDS else summary.task
    text = " and ".join(map(repr, mapping.text or ()))
    chosen = ", ".join(f"{name}={value}" for name, value in results.options(job).items())
    method = job.spec.method.name + (f" ({chosen})" if chosen else "")
    labels = ", ".join(map(repr, mapping.votes)) if mapping.votes else repr(mapping.label)
    print(printable(f"Checked {labels} ({kind}) against {text} with {method}."))
    print(f"{results.headline(summary)} {results.about_skill(summary)}".strip())
    rows, done = "items" if summary.crowd else "rows", _what_was_done(summary, job)
    print(f"Flagged {summary.flagged:,} of {summary.usable:,} {rows}. {done}")
    for line in (results.about_noise(summary), *crowds.lines(summary), *opinions.lines(summary)):
        print(printable(line))
    if lines := health.lines(summary):
        print("The dataset's health:", *(f"  {printable(line)}" for line in lines), sep="\n")
    if summary.patterns:
        print("Patterns among the flagged rows:")
    for pattern in summary.patterns:
        command = command_line(f"findings {job.id} --pattern {pattern.number}", server)
        print(f"  {printable(pattern.description)} ({pattern.rows:,}): {command}")
    for what, arguments in _next_steps(summary, job):
        print(printable(f"{what}: {command_line(arguments, server)}"))


def _what_was_done(summary: Summary, job: Job) -> str:
    strategy = job.spec.export_strategy
    if strategy == "consensus":
        return "Each item has one row, with the consensus as its label."
    if strategy == "smooth":
        return "Every score is replaced with its best estimate."
    if strategy == "mark" or not (summary.repairable if strategy == "repair" else summary.flagged):
        return "No label was changed."
    if strategy != "repair":
        they = "Those that are not held out" if summary.held_out else "They"
        return {
            "discard": f"{they} are left out.",
            "resample": f"{they} are replaced with copies of other rows.",
        }.get(strategy, f"The strategy is {strategy}.")
    if job.spec.mapping.item:
        return "Every rating stays as it is, with its item's suggestion beside it."
    if not results.is_reliable(summary):
        return f"{summary.repairable:,} get the model's label."
    if summary.repairable == summary.flagged:
        return "They are repaired."
    return f"{summary.repairable:,} are repaired; the rest keep their label for review."


def _next_steps(summary: Summary, job: Job) -> Iterator[tuple[str, str]]:
    if summary.crowd and summary.crowd.raters:
        yield "The raters", f"raters {job.id}"
    if summary.crowd and summary.crowd.unsure:
        yield "The items that need another rating", f"findings {job.id} --unsure"
    if any(summary.issues.values()):
        yield "The rows with issues", f"issues {job.id} --grouped"
    if summary.held_out and summary.held_out.flagged:
        which = "--test-set" if job.spec.test_dataset_id else "--held-out --flagged"
        yield "The flagged test rows", f"findings {job.id} {which}"
    for overlap in summary.overlaps[:1]:
        (_, merged), (_, into) = sorted(zip(overlap.rows, overlap.classes, strict=True))
        yield "If they are one", f"merge {job.id} {shlex.quote(merged)} --into {shlex.quote(into)}"


def _share(share: float | None) -> str | None:
    return None if share is None else f"{share:.2f}"


def _tally(votes: Iterable[Vote]) -> str:
    counts = Counter(_text(vote.label) for vote in votes)
    return ", ".join(f"{label} ×{times}" for label, times in counts.most_common())


def _opinion(opinion: Opinion) -> str:
    return f"{opinion.source}: {'cannot tell' if opinion.label is None else _text(opinion.label)}"


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return label_text(value)
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _cell(value: object) -> Text:
    text = _text(value)
    return Text(printable(text if len(text) <= _CELL_LENGTH else text[: _CELL_LENGTH - 1] + "…"))
