"""The detector's steps, in order: describe, gather evidence, fit a noise model, decide, explain."""

from functools import partial

from threadpoolctl import threadpool_limits

from labelsieve.methods.auto.against import detect_against
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.dataset_checks import DatasetChecks
from labelsieve.methods.auto.evidence.centres import describe_classes
from labelsieve.methods.auto.explain import give_reasons
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.fitted import FittedDetector
from labelsieve.methods.auto.job_warnings import warn
from labelsieve.methods.auto.noise import noise_model_for
from labelsieve.methods.auto.opinions.report import OpinionReport
from labelsieve.methods.auto.patterns import find_patterns
from labelsieve.methods.auto.words import WordIndex
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.hardware import resolve_device
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import hide_held_out
from labelsieve.schemas.methods import AutoOptions


def detect(given: MethodInput, options: AutoOptions, runtime: Runtime) -> Detection:
    if given.history:
        return detect_against(given, given.history, options, runtime)
    examples, corpus = given.examples, None
    # The user's predictions stand in for the encoder, unless the job asks for one too.
    if examples.embeddings is not None:
        corpus = Corpus(examples.texts, examples.embeddings, runtime)
    elif examples.predictions is None or options.model or options.effort == "thorough":
        corpus = Corpus(examples.texts, options.model or default_model(examples.texts), runtime)
    encoder = corpus.model if corpus else None
    model_type = noise_model_for(hide_held_out(examples))

    with threadpool_limits(1, "blas"):
        checking = DatasetChecks(examples, corpus, runtime)
        context = Context(examples, corpus, options, runtime, kernel=model_type.uses_kernel)
        context.class_descriptions = describe_classes(given.class_descriptions, context)
        effort = "fast"
        tunable = model_type.uses_kernel and not examples.kind.has_parts
        if encoder and tunable and _is_thorough(options, runtime):
            from labelsieve.methods.auto.evidence import fine_tuning  # It loads torch.

            def check_sample() -> Findings:
                return FittedDetector(model_type(context)).check([context.sample])

            if options.effort:
                fine_tuning.fine_tune(context, encoder, check_sample)
            if options.effort or fine_tuning.fine_tune_if_possible(context, encoder, check_sample):
                effort = "thorough"
        detector = FittedDetector(model_type(context))
        opinions = None
        if given.judge or examples.opinions is not None:
            opinions = OpinionReport(detector.consult(given.judge), context, given.judge)
        findings = detector.check(context.batches())
        checks, neighbours = checking.finish(findings, context)

    model = detector.model
    warn(findings, context)
    words = WordIndex(findings, context.plan.sample)
    reasons = give_reasons(findings, model, neighbours, words)
    if opinions:
        opinions.warn(findings)
        reasons = opinions.add_to_reasons(reasons, findings)
    return Detection(
        p_wrong=findings.p_wrong,
        suggested=findings.suggested,
        flagged=findings.flagged,
        repairable=findings.repairable,
        model=encoder,
        smoothed=findings.smoothed if model.smooths else None,
        reasons=reasons,
        neighbours=neighbours,
        skill=findings.skill,
        details={"effort": effort, "learnable": model.correlation > 0},
        patterns=find_patterns(findings, words),
        crowd=model.crowd(findings),
        opinions=opinions.result(findings) if opinions else None,
        checks=checks,
        save=partial(detector.save, encoder, findings) if encoder else None,
    )


def _is_thorough(options: AutoOptions, runtime: Runtime) -> bool:
    return options.effort == "thorough" if options.effort else resolve_device(runtime) == "cuda"
