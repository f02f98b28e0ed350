"""What every fine-tuning method hands back besides its flags: details, and a model to use."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from labelsieve.arrays import Floats
from labelsieve.methods.fine_tuning.run import Run
from labelsieve.methods.interface import Detection
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.pretrained import prepare_device
from labelsieve.models.training.trainer import learning_rate
from labelsieve.schemas.examples import Examples, Texts

SUSPICIOUS_SHARE = 1 / 3
"""More flags than this are likelier to come from an undertrained model than from the labels."""
_SURE = 0.75


def predict(folder: Path, texts: Texts, runtime: Runtime) -> Floats:
    model = TextModel.load(folder, prepare_device(runtime))
    return model.predict(texts, lambda done: runtime.report.progress("predicting", done, 1))


def details(run: Run) -> dict[str, JsonValue]:
    history, progress, validation = run.state.history, run.progress, run.pool.validation
    found: dict[str, JsonValue] = {
        "best_epoch": history.best_epoch,
        "learning_rate": learning_rate(run.model, run.options),
        "device": run.model.device.type,
        "precision": str(run.model.dtype).removeprefix("torch."),
        "seconds": dict(progress.seconds),
        "rows_per_second": {kind: progress.rows[kind] / t for kind, t in progress.seconds.items()},
    }
    if validation is not None:
        found["validation"] = {"rows": len(validation), **history.best_metrics}
    if validation is not None and validation.classes:
        counts = np.bincount(validation.labels.astype(int), minlength=len(validation.classes))
        found["class_shares"] = {
            name: {"predicted": history.predicted_shares[at], "true": counts[at] / len(validation)}
            for at, name in enumerate(validation.classes)
        }
    return found


def with_skill(found: Detection, examples: Examples) -> Detection:
    """These methods repair every flag, which is safe only if the flags are few and sure."""
    flagged = found.flagged[examples.labelled]
    p_wrong = found.p_wrong[found.flagged].mean() if flagged.any() else 0
    sure = flagged.mean() <= SUSPICIOUS_SHARE and p_wrong >= _SURE
    return replace(found, skill="good" if sure else "weak")


def with_verified(found: Detection, examples: Examples) -> Detection:
    """A verified label leaves nothing to estimate, and a test row is never changed."""
    if examples.verified is not None:
        found = _follow(found, examples, examples.verified)
    if (tested := examples.held_out) is None:
        return found
    kept = tested & examples.labelled
    smoothed = None if found.smoothed is None else np.where(kept, examples.labels, found.smoothed)
    return replace(found, repairable=found.repairable & ~tested, smoothed=smoothed)


def _follow(found: Detection, examples: Examples, verified: Floats) -> Detection:
    known, wrong = ~np.isnan(verified), examples.labelled & (verified != examples.labels)
    return replace(
        found,
        p_wrong=np.where(known, wrong, found.p_wrong),
        suggested=np.where(known, verified, found.suggested),
        flagged=np.where(known, wrong, found.flagged),
        repairable=np.where(known, wrong, found.repairable),
        smoothed=None if found.smoothed is None else np.where(known, verified, found.smoothed),
    )
