"""The warnings that the detector can add to a job."""

import numpy as np

from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.noise.model import NoiseModel
from labelsieve.schemas.examples import Examples


def warn(findings: Findings, model: NoiseModel) -> None:
    context = model.context
    examples, votes, report = context.examples, context.votes, context.runtime.report
    for code, message in model.warnings():
        report.warn(code, message)
    if not model.learnable:
        report.warn("unlearnable_labels", _unlearnable(examples))
    conflicting = np.flatnonzero(votes.conflicting(findings.tolerance))
    if len(conflicting):
        count = len(np.unique(votes.item_of_row[conflicting]))
        example = " / ".join(examples.texts[conflicting[0]])
        example = example if len(example) <= 60 else f"{example[:60]}…"
        report.warn(
            "conflicting_duplicates",
            f"{len(conflicting):,} rows are duplicates with conflicting labels, of {count:,} "
            f"{'text' if count == 1 else 'texts'} in all. One is “{example}”.",
        )
    if unconverged := context.optimiser.unconverged:
        report.warn(
            "not_converged",
            f"The fit of the {' and the '.join(sorted(unconverged))} did not converge, so "
            "`p_wrong` is less exact than usual. Look at the repairs before you rely on them.",
        )


def _unlearnable(examples: Examples) -> str:
    source, advice = (
        "texts",
        "that the text column is the right one, and that there are enough rows",
    )
    if examples.predictions is not None:
        source, advice = "predictions", "that the prediction columns are the right ones"
    elif examples.groups is not None:
        advice += " in enough groups"
    return (
        f"The model cannot learn the labels from the {source}: it does little better than chance, "
        f"so it flags nothing. The labels may be random. Check {advice}."
    )
