"""The results as Markdown tables. What has not been run yet is left out."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mean

import numpy as np

from benchmarks.detection.runs import Results, Run
from benchmarks.review.plan import AUDITED, CLASS_SETS, SCORE_SETS, TRIALS, review_seeds
from benchmarks.review.refine import ORDERS

_ARMS = ("raw", "discarded", "repaired", "thinned")


def report(results: Results) -> str:
    audit = ("Wrong", "Model's figure", "Held", "Width", "Plain width")
    review = ("Wrong", "cleanlab", "cleanlab, best use", "Whole ranking", "Unrepairable rows")
    tables = (
        _table(("Set", *audit, "Precision held, width", "Recall held, width"), _audits(results)),
        _table(("Classes", *review), _reviews(results, CLASS_SETS)),
        _table(("Scores", *review), _reviews(results, SCORE_SETS)),
        _table(("Set", "Tested on", "Helped", "Hurt", *_ARMS), _verdicts(results)),
    )
    return "\n\n".join(tables)


def _audits(results: Results) -> Iterator[list[str]]:
    for run in AUDITED:
        if found := results.read("audit", run).get("all"):
            names = ("truth", "unaided", "noise_held", "noise_width", "plain_width")
            flags = [
                f"{found[f'{name}_held']:.1%}, {found[f'{name}_width']:.0%}"
                for name in ("precision", "recall")
            ]
            yield [str(run), *(f"{found[name]:.1%}" for name in names), *flags]


def _reviews(results: Results, runs: Sequence[Run]) -> Iterator[list[str]]:
    gains = []
    for run in runs:
        own = [
            found for seed in review_seeds(run) if (found := results.read(f"review-{seed}", run))
        ]
        peer = results.read("review-cleanlab", run)
        if not (own and peer):
            continue
        once = [each for name, each in peer.items() if not name.startswith("refitted")]
        relabelled = min(each["left"] for each in once)
        best = min(each[name] for each in peer.values() for name in ("left", "after_checks"))
        left = [mean(each[order]["left"] for each in own) for order in ORDERS]
        gains.append([(1 - ours / relabelled, 1 - ours / best) for ours in left])
        yield [
            str(run),
            *(f"{count:,.0f}" for count in (once[0]["before"], relabelled, best)),
            *(f"{n:,.0f} ({a:.0%}, {b:.0%})" for n, (a, b) in zip(left, gains[-1], strict=True)),
        ]
    if gains:
        yield ["mean", "", "", "", *(f"({a:.1%}, {b:.1%})" for a, b in np.mean(gains, axis=0))]


def _verdicts(results: Results) -> Iterator[list[str]]:
    for trial in TRIALS:
        if found := [each["all"] for each in trial.results(results)]:
            yield [
                str(trial.run),
                "test set" if trial.on_test_set else "held-out rows",
                *(
                    f"{sum(f[name] for f in found):.0f} of {len(found)}"
                    for name in ("helped", "hurt")
                ),
                *(f"{mean(each[arm] for each in found):.3f}" for arm in _ARMS),
            ]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
