"""The warnings that the detector can add to a job."""

import numpy as np

from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.mined import is_mined, mined_class
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples

_NAMED = 5


def warn(findings: Findings, copies: Copies, learnable: bool, report: Reporter) -> None:
    examples = findings.examples
    if is_mined(examples) and examples.predictions is None:
        report.warn(
            "mined_pairs",
            f"The pairs have one label, “{examples.classes[mined_class(examples)]}”. It is taken "
            "to mean that the texts match, and pairs are ranked by how little alike they are.",
        )
    if not learnable:
        report.warn("unlearnable_labels", _unlearnable(examples))
    conflicting = np.flatnonzero(copies.conflicting(findings.tolerance))
    if len(conflicting):
        count = len(np.unique(copies.numbers[conflicting]))
        example = " / ".join(examples.texts[conflicting[0]])
        example = example if len(example) <= 60 else f"{example[:60]}…"
        report.warn(
            "conflicting_duplicates",
            f"{len(conflicting):,} rows are duplicates with conflicting labels, of {count:,} "
            f"{'text' if count == 1 else 'texts'} in all. One is “{example}”.",
        )
    if spared := findings.spared_classes:
        names = ", ".join(f"“{name}”" for name in spared[:_NAMED])
        more = f" and {len(spared) - _NAMED} more" if len(spared) > _NAMED else ""
        report.warn(
            "unlearnt_classes",
            f"The model recognises too few rows of {names}{more} to judge them. Under half of "
            "such a class is flagged, and none of it is repaired. Look at those rows yourself.",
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
