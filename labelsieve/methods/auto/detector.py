"""The detector's steps, in order: describe, learn out of fold, judge every row, explain."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.methods.auto import probe
from labelsieve.methods.auto.beliefs import Fitted, one_hot
from labelsieve.methods.auto.classes import fit_classes
from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.descriptions import Corpus, Matrix
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.explain import find_neighbours, give_reasons
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.mined import fit_mined, is_mined
from labelsieve.methods.auto.notices import warn
from labelsieve.methods.auto.sampling import plan
from labelsieve.methods.auto.scores import fit_scores
from labelsieve.methods.auto.trust import weigh_sources
from labelsieve.methods.auto.verified import learn_from_verified
from labelsieve.methods.interface import Detection, Problem
from labelsieve.models.hardware import resolve_device
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Bools, Examples, Floats
from labelsieve.schemas.methods import AutoOptions

_STAGE = "checking labels"
_MINED_ROWS_TO_SAVE = 3000


def detect(problem: Problem, options: AutoOptions, runtime: Runtime) -> Detection:
    examples, judged = _fill_predictions(problem.examples)
    corpus, effort = None, "fast"
    if examples.predictions is None:
        corpus = Corpus(examples.texts, options.model or default_model(examples.texts), runtime)
        effort = options.effort or ("thorough" if resolve_device(runtime) == "cuda" else "fast")
    mined = corpus if is_mined(examples) else None
    layout = plan(examples, runtime.seed)
    copies = Copies(examples, layout.copies)

    with threadpool_limits(runtime.threads, "blas"):
        # Learning from the sample counts as three passes over it.
        learning = len(layout.sample)
        total = 3 * learning + len(examples)
        runtime.report.progress(_STAGE, 0, total)
        evidence = Evidence(examples, layout, None if mined else corpus, runtime)
        runtime.report.progress(_STAGE, 2 * learning, total)
        fitted = _fit(evidence, copies, mined)
        judge = learn_from_verified(weigh_sources(fitted.judge, evidence.sample), evidence)

        findings, done = Findings(examples), 3 * learning
        for batch in evidence.batches():
            belief = judge(batch)
            if batch is evidence.sample:
                chances = belief.chances
            findings.record(batch.rows, belief)
            done += len(batch.rows)
            runtime.report.progress(_STAGE, done, total)
        findings.settle(judged, fitted.learnable)
        neighbours = corpus and find_neighbours(findings, corpus, layout.sample, runtime.report)

    warn(findings, copies, fitted.learnable, runtime.report)
    targets = _targets(findings, evidence, chances)
    return Detection(
        p_wrong=findings.p_wrong,
        suggested=findings.suggested,
        flagged=findings.flagged,
        repairable=findings.repairable,
        model=corpus.model if corpus else None,
        smoothed=findings.smoothed if examples.task == "score" else None,
        reasons=give_reasons(findings, copies, neighbours),
        neighbours=neighbours,
        details={"effort": effort, "learnable": fitted.learnable},
        save=partial(_save, corpus.model, evidence, targets, runtime) if corpus else None,
    )


def _fit(evidence: Evidence, copies: Copies, mined: Corpus | None) -> Fitted:
    if mined:
        return fit_mined(mined, evidence.sample.rows)
    return (fit_classes if evidence.examples.task == "class" else fit_scores)(evidence, copies)


def _fill_predictions(examples: Examples) -> tuple[Examples, Bools]:
    """Also says which rows have a prediction. The others get the average one."""
    if examples.predictions is None:
        return examples, np.ones(len(examples), bool)
    predictions = examples.predictions.reshape(len(examples), -1)
    known = np.isfinite(predictions).all(axis=1)
    predictions = np.where(known[:, None], predictions, predictions[known].mean(axis=0))
    return replace(examples, predictions=predictions), known


def _targets(findings: Findings, evidence: Evidence, chances: Matrix) -> Floats | Matrix:
    """The sample's labels as they are now believed to be."""
    sample = evidence.sample
    if sample.examples.task == "score":
        return findings.smoothed[sample.rows, None]
    checked = ~np.isnan(sample.verified[:, None])
    return np.where(checked, one_hot(sample.verified, chances.shape[1]), chances)


def _save(
    model: str, evidence: Evidence, targets: Floats | Matrix, runtime: Runtime, folder: Path
) -> None:
    sample = evidence.sample
    if evidence.ridge and evidence.feature_map and sample.features is not None:
        with threadpool_limits(runtime.threads, "blas"):
            head = probe.fit_head(evidence.ridge, sample.features, sample.folds, targets)
        probe.save(folder, model, evidence.feature_map, head)
        return
    # Mined pairs may hold no mismatch at all, so the model also learns from shuffled ones.
    pairs, targets = sample.examples.texts[:_MINED_ROWS_TO_SAVE], targets[:_MINED_ROWS_TO_SAVE]
    shuffled = [(pair[0], pairs[index - 1][1]) for index, pair in enumerate(pairs)]
    targets = np.vstack([targets, one_hot(np.ones(len(pairs)), targets.shape[1])])
    student = probe.Probe([*pairs, *shuffled], runtime, model)
    head = student.fit_targets(np.arange(len(targets)), targets)
    probe.save(folder, model, student.feature_map, head)
