"""cleanlab's Datalab, on the embeddings that the checks have."""

import contextlib
import io

import numpy as np
from cleanlab import Datalab

from benchmarks.checks.measures import Marks
from labelsieve.models.embedding import embed, unit
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples

_COPY_THRESHOLDS = (0.01, 0.03, 0.06, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6)
"""Datalab's own is 0.13 of the median distance to the nearest row."""
_OUTLIER_THRESHOLDS = (0.3, 0.42, 0.46, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8)
"""Its own is 0.37 of the median score."""


def marks(examples: Examples, runtime: Runtime) -> list[Marks]:
    """Under its default thresholds, and then under others. It calls junk an outlier."""
    model = default_model(examples.texts)
    sides = [embed(side, model, runtime) for side in zip(*examples.texts, strict=True)]
    features = unit(np.hstack(sides))
    settings: list[dict[str, dict[str, float]]] = [{}]
    settings += [
        {"near_duplicate": {"threshold": copy}, "outlier": {"threshold": outlier}}
        for copy, outlier in zip(_COPY_THRESHOLDS, _OUTLIER_THRESHOLDS, strict=True)
    ]
    found, lab = [], Datalab({"row": np.arange(len(examples))})
    for setting in settings:
        with contextlib.redirect_stdout(io.StringIO()):
            lab.find_issues(
                features=features, issue_types={"near_duplicate": {}, "outlier": {}} | setting
            )
        copies, odd = (
            lab.get_issues(kind)[f"is_{kind}_issue"].to_numpy(copy=True)
            for kind in ("near_duplicate", "outlier")
        )
        found.append(Marks(copies, copies, odd, odd))
    return found
