"""Prints results for people. Users' text is shown as text, never as markup or terminal codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelsieve.cli.options import command_line
from labelsieve.labels import KINDS
from labelsieve.schemas.common import Notice, Page, Strategy
from labelsieve.schemas.findings import Finding
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.summary import Summary
from labelsieve.sentences import results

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
    if findings:
        rows = [
            (
                f.row,
                None if f.p_wrong is None else f"{f.p_wrong:.2f}",
                results.LEVELS.get(f.level or "", f.level),
                f.given,
                f.suggested,
                " | ".join(f.texts),
            )
            for f in findings
        ]
        print_table(("row", "p_wrong", "flag", "given", "suggested", "text"), rows)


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
    print(printable(f"Checked {mapping.label!r} ({kind}) against {text} with {method}."))
    print(f"{results.headline(summary)} {results.about_skill(summary)}".strip())
    done = {
        "mark": "No label was changed.",
        "repair": f"{summary.repairable:,} are repaired; the rest keep their label for review.",
        "discard": "They are left out.",
        "resample": "They are replaced with copies of other rows.",
        "smooth": "Every score is replaced with its best estimate.",
    }.get(job.spec.strategy or "mark", f"The strategy is {job.spec.strategy}.")
    if job.spec.strategy == "repair" and summary.repairable == summary.flagged:
        done = "They are repaired."
    if job.spec.strategy == "repair" and not results.is_reliable(summary):
        done = f"{summary.repairable:,} get the model's label."
    changed = summary.repairable if job.spec.strategy == "repair" else summary.flagged
    if not changed and job.spec.strategy != "smooth":
        done = "No label was changed."
    print(f"Flagged {summary.flagged:,} of {summary.usable:,} rows. {done}")
    print(results.about_noise(summary))
    if summary.patterns:
        print("Patterns among the flagged rows:")
    for pattern in summary.patterns:
        command = command_line(f"findings {job.id} --pattern {pattern.number}", server)
        print(f"  {printable(pattern.description)} ({pattern.rows:,}): {command}")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _cell(value: object) -> Text:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return Text(printable(text if len(text) <= _CELL_LENGTH else text[: _CELL_LENGTH - 1] + "…"))
