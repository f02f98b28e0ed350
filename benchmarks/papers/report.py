"""Sets the results beside the published figures, as Markdown."""

from collections.abc import Callable, Sequence
from statistics import mean, stdev

from benchmarks.papers.experiments import EXPERIMENTS, Row
from benchmarks.papers.profiles import Profile
from benchmarks.papers.runner import Result, runs_of

Runs = Sequence[Result]

# Each is shown where some row of a table has it.
_COLUMNS: dict[str, Callable[[Result], float | None]] = {
    "r": lambda run: run["test"].get("pearson"),
    "ρ": lambda run: run["test"].get("spearman"),
    "Accuracy": lambda run: run["test"].get("accuracy"),
    "Balanced accuracy": lambda run: run["test"].get("balanced_accuracy"),
    "ROC AUC": lambda run: run["test"].get("roc_auc"),
    "ROC AUC of logits": lambda run: run["test"].get("roc_auc_of_logits"),
    "Largest logit": lambda run: run["test"].get("largest_logit"),
    "Predicted positive": lambda run: run["test"].get("predicted_positive"),
    "Truly positive": lambda run: run["test"].get("true_positive"),
    "Precision, epoch 1": lambda run: run["epochs"][0].get("precision"),
    "Recall, epoch 1": lambda run: run["epochs"][0].get("recall"),
    "Precision, last": lambda run: run["epochs"][-1].get("precision"),
    "AP": lambda run: run["test"].get("average_precision"),
}
_CURVES = {
    "loss": "training loss",
    "training_pearson": "training r",
    "validation_loss": "validation loss",
    "pearson": "validation r",
}


def render(profile: Profile, results: Runs) -> str:
    sections, not_run = [], []
    for name, (title, rows_of) in EXPERIMENTS.items():
        rows = [
            (row, runs_of(row, results))
            for row in rows_of(profile)
            if profile.runs_by_tier[row.tier]
        ]
        if not any(runs for _, runs in rows):
            not_run.append(f"`{name}`")
            continue
        made = [(row, runs) for row, runs in rows if runs]
        sections += [f"### {title}", _summary(made)]
        if len(made) < len(rows):
            sections.append(f"{len(rows) - len(made)} of its {len(rows)} rows have not been run.")
        if name == "figure-1":
            sections.append(_curves(made, profile.curve_epochs))
    if not_run:
        sections.append(f"Not run: {', '.join(not_run)}.")
    return "\n\n".join(sections) + "\n"


def _summary(rows: list[tuple[Row, list[Result]]]) -> str:
    columns = {"": [row.name for row, _ in rows], "Runs": [str(len(runs)) for _, runs in rows]}
    columns["Published r"] = [row.published for row, _ in rows]
    for heading, read in _COLUMNS.items():
        columns[heading] = [_spread([read(run) for run in runs]) for _, runs in rows]
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    return _table(list(shown), list(zip(*shown.values(), strict=True)))


def _curves(rows: list[tuple[Row, list[Result]]], epochs: int) -> str:
    lines = [
        [f"{row.name}, {label}"]
        + [_spread([run["epochs"][at].get(series) for run in runs]) for at in range(epochs)]
        for series, label in _CURVES.items()
        for row, runs in rows
    ]
    return _table(["Epoch", *(str(at + 1) for at in range(epochs))], lines)


def _spread(values: list[float | None]) -> str:
    """The mean, with the sample standard deviation where there is more than one run."""
    known = [value for value in values if value is not None]
    if len(known) > 1:
        return f"{mean(known):.3f} ± {stdev(known):.3f}"
    return f"{known[0]:.3f}" if known else ""


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *lines])
