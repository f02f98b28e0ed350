"""The warnings that the detector can add to a job."""

import numpy as np

from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS


def warn(findings: Findings, context: Context) -> None:
    examples, votes, report = context.examples, context.votes, context.runtime.report
    for code, message in context.warnings.items():
        report.warn(code, message)
    largest = context.plan.largest_fold
    if examples.groups is not None and largest > PARAMETERS.sampling.large_fold_share:
        report.warn(
            "giant_group",
            f"About {largest:.0%} of the rows are in one group, or in groups that copies link. "
            "Only the other rows teach the model that checks them. Use smaller groups, or none.",
        )
    if findings.skill == "none":
        report.warn("unlearnable_labels", _unlearnable(context))
    if findings.skill == "weak":
        report.warn(
            "weak_model",
            "The model learns these labels only weakly, so it cannot tell wrong labels from its "
            "own mistakes. It ranks the rows, and changes none. Audit 100 rows and refine the job, "
            "and it will repair what they bear out.",
        )
    conflicting = np.flatnonzero(votes.conflicting(findings.tolerance))
    if len(conflicting) and examples.new is None:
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


def _unlearnable(context: Context) -> str:
    source, advice = (
        "texts",
        "that the text column is the right one, and that there are enough rows",
    )
    if context.corpus is None:
        source, advice = "predictions", "that the prediction columns are the right ones"
    elif context.examples.groups is not None:
        advice += " in enough groups"
    return (
        f"The model cannot learn the labels from the {source}: it does little better than chance, "
        f"so it flags nothing. The labels may be random. Check {advice}."
    )
