"""Figures, labels and times, as the pages say them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from labelsieve.schemas.common import Label
from labelsieve.schemas.crowds import Vote
from labelsieve.schemas.findings import Finding
from labelsieve.schemas.jobs import Job
from labelsieve.sentences import results
from labelsieve.sentences.figures import count, percent
from labelsieve.services.jobs.history import DatasetEntry
from labelsieve.web.field_titles import in_page_words

_OPTION_NAME = re.compile(r"`([\w .:=/-]{1,60})`")


def number(value: int) -> str:
    return f"{value:,}"


def label(value: Label | None) -> str:
    if value is None:
        return "no label"
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return ", ".join(value) or "no class"
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.10g}"


def parts(value: Label | None) -> tuple[Label | None, ...]:
    """Each class of a label that has several, or else the label alone."""
    return value if isinstance(value, tuple) and value else (value,)


def sent(value: Label) -> str:
    """A label as a button holds it. A class's name may hold any joiner, so several are JSON."""
    return json.dumps(value)


def tally(votes: Iterable[Vote]) -> list[tuple[Label, list[str | None]]]:
    """Each label with its raters, the commonest first."""
    raters = defaultdict(list)
    for vote in votes:
        raters[vote.label].append(vote.rater)
    return sorted(raters.items(), key=lambda each: -len(each[1]))


def is_runner_up(finding: Finding) -> bool:
    """Whether the suggestion is only a crowd's second choice, since its consensus is the label."""
    return finding.consensus is not None and finding.consensus.label == finding.given


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rstrip() + "…"


def cell(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def prose(message: str) -> Markup:
    """Messages put the names of options in backticks."""
    return Markup(_OPTION_NAME.sub(r"<code>\1</code>", str(escape(message))))


def advice(message: str) -> Markup:
    """A warning or an error, with the API's options called as the page's fields are."""
    return prose(in_page_words(message))


def duration(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * size:
            return count(round(seconds / size), unit)
    return count(max(round(seconds), 1), "second")


def date(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def ago(moment: datetime) -> Markup:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    words = "just now" if seconds < 90 else f"{duration(seconds)} ago"
    element = Markup('<time datetime="{}" title="{}">{}</time>')
    return element.format(moment.isoformat(), date(moment), words)


def job_name(job: Job) -> str:
    """The id's end tells two runs of one method apart."""
    return f"{job.spec.method.name if job.kind == 'clean' else job.kind} · {job.id[-4:]}"


def job_options(job: Job) -> str:
    """Those of the method that are not at their defaults."""
    chosen = results.options(job).items()
    return ", ".join(f"{name.replace('_', ' ')} {cell(value)}" for name, value in chosen)


def dataset_name(dataset: DatasetEntry) -> str:
    """With what tells it from other uploads and readings of the same name."""
    sheet = dataset.sheet and f"sheet {clip(dataset.sheet, 20)}"
    uploaded = f"{dataset.created_at.day} {dataset.created_at:%b, %H:%M} UTC"
    parts = (clip(dataset.name, 40), sheet, count(dataset.rows, "row"), uploaded, dataset.id[-4:])
    return " · ".join(filter(None, parts))


_FIGURES = (number, count, percent, duration, date, ago)
_LABELS = (label, parts, sent, tally)
_WORDS = (clip, cell, prose, advice, job_name, job_options, dataset_name)
FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (*_FIGURES, *_LABELS, *_WORDS)
}
