"""The detector's steps, in order: describe, learn out of fold, judge every row, explain."""

from collections.abc import Iterable
from functools import partial

from threadpoolctl import threadpool_limits

from labelsieve.methods.auto.beliefs import Batch, Fitted
from labelsieve.methods.auto.classes import fit_classes
from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.descriptions import Corpus
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.explain import find_neighbours, give_reasons
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.mined import fit_mined, is_mined, take_predictions
from labelsieve.methods.auto.notices import warn
from labelsieve.methods.auto.sampling import plan
from labelsieve.methods.auto.saving import save_model
from labelsieve.methods.auto.scores import fit_scores
from labelsieve.methods.auto.trust import weigh_sources
from labelsieve.methods.auto.verified import learn_from_verified
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.hardware import resolve_device
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions


def detect(problem: MethodInput, options: AutoOptions, runtime: Runtime) -> Detection:
    examples = problem.examples
    corpus = None
    if examples.predictions is None:
        corpus = Corpus(examples.texts, options.model or default_model(examples.texts), runtime)
    mined = corpus if is_mined(examples) else None
    layout = plan(examples, runtime.seed)
    copies = Copies(examples, layout.copies)

    with threadpool_limits(1, "blas"):
        evidence = Evidence(examples, layout, None if mined else corpus, runtime)

        def review() -> Findings:
            return _judge(evidence, _fit(evidence, copies, mined), [evidence.sample])

        effort = "fast"
        if corpus and not mined and _is_thorough(options, runtime):
            from labelsieve.methods.auto.thorough import fine_tune  # It loads torch.

            fine_tune(evidence, corpus.model, review, runtime)
            effort = "thorough"
        fitted = _fit(evidence, copies, mined)
        findings = _judge(evidence, fitted, evidence.batches())
        neighbours = save = None
        if corpus:
            neighbours = find_neighbours(
                findings, corpus, layout.sample, evidence.algebra, runtime.report
            )
            save = partial(save_model, corpus.model, evidence, fitted.judge, findings, runtime)

    warn(findings, copies, fitted.learnable, runtime.report)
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
        save=save,
    )


def _is_thorough(options: AutoOptions, runtime: Runtime) -> bool:
    return options.effort == "thorough" if options.effort else resolve_device(runtime) == "cuda"


def _fit(evidence: Evidence, copies: Copies, mined: Corpus | None) -> Fitted:
    if mined:
        unaided = fit_mined(mined, evidence.sample)
    elif is_mined(evidence.examples):
        unaided = Fitted(take_predictions, learnable=True)
    elif evidence.examples.task == "class":
        unaided = fit_classes(evidence, copies)
    else:
        unaided = fit_scores(evidence, copies)
    judge = weigh_sources(unaided.judge, evidence.sample, measured=not is_mined(evidence.examples))
    return Fitted(learn_from_verified(judge, evidence), unaided.learnable)


def _judge(evidence: Evidence, fitted: Fitted, batches: Iterable[Batch]) -> Findings:
    findings = Findings(evidence.examples)
    for batch in batches:
        findings.record(batch.rows, fitted.judge(batch))
    findings.settle(fitted.learnable)
    return findings
