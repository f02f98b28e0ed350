"""Checks new rows by what earlier rows, and people's decisions on them, teach.

The detector is fitted on the earlier rows, as it would be for a job of their own, and then scores
the new ones. `new_rows` has the rules that come on top of that.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.checks.history import HistoryChecks
from labelsieve.checks.rows import Rows
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.evidence.centres import describe_classes
from labelsieve.methods.auto.explain import give_reasons
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.fitted import FittedDetector
from labelsieve.methods.auto.job_warnings import warn
from labelsieve.methods.auto.new_rows import NewRows
from labelsieve.methods.auto.noise import noise_model_for
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.patterns import find_patterns
from labelsieve.methods.auto.sampling import plan_sampling
from labelsieve.methods.auto.words import WordIndex
from labelsieve.methods.interface import Detection, EarlierExamples, MethodInput
from labelsieve.models.algebra import algebra_for
from labelsieve.models.embedding import unit
from labelsieve.models.hardware import resolve_device
from labelsieve.models.language import default_model
from labelsieve.models.runtime import BackgroundReporter, Runtime
from labelsieve.schemas.examples import hide_held_out, joined
from labelsieve.schemas.methods import AutoOptions
from labelsieve.schemas.reference import Reference


def detect_against(
    given: MethodInput, history: EarlierExamples, options: AutoOptions, runtime: Runtime
) -> Detection:
    sample = np.sort(plan_sampling(history.examples, runtime.seed).sample)
    earlier = history.examples.take(sample)
    rows = NewRows(given.examples, earlier)
    examples, count = joined(rows.checkable, earlier), len(given.examples)
    encoder = options.model or default_model(earlier.texts)
    corpus = Corpus(examples.texts, encoder, runtime)
    model_type = noise_model_for(hide_held_out(examples))
    report = BackgroundReporter(runtime.report)
    own = Rows(given.examples, corpus.topics, None, None, algebra_for(runtime), report)
    compare: Callable[[], HistoryChecks]
    compare = partial(HistoryChecks, own, history.examples, sample, partial(_both_layers, corpus))

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
        if runtime.threads > 1 and resolve_device(runtime) == "cpu":
            compare = beside.submit(compare).result
        context = Context(examples, corpus, options, runtime, kernel=model_type.uses_kernel)
        context.class_descriptions = describe_classes(given.class_descriptions, context)
        detector = FittedDetector(model_type(context))
        first = list(islice(context.batches(), 2))
        report.waited_for = True
        compared = compare()

        def check(spared: Bools) -> Findings:
            if first[1:] and model_type.calibrated:
                telling = np.zeros(len(examples), bool)
                telling[:count] = compared.drift.familiar & ~compared.copying & ~spared
                detector.weigh_new(first[1], (telling & examples.labelled)[first[1].rows])
            batches = chain(first, context.batches(skipped=len(first)))
            return detector.check(batches, np.flatnonzero(spared))

        both = check(np.zeros(count, bool))
        both.flagged[count:] = False
        near = compared.drift.neighbours[:, : PARAMETERS.reasons.neighbours]
        reasons = give_reasons(both, detector.model, near, WordIndex(both, context.plan.sample))
        rows.take(both, reasons)
        rows.spare_the_unknown(compared, context)
        if rows.spared_ones_mislead():
            warnings = dict(context.warnings)  # They are about the flags, which stay.
            rows.confirm(check(rows.spared))
            context.warnings = warnings
        rows.follow_decisions(*compared.of_same_text(history.decided, history.ages))
        checks = compared.result(rows.findings.flagged)

    warn(both, context)
    findings, taught = rows.findings, both.checkable[count:]
    some = np.random.default_rng(runtime.seed).permutation(count)[: PARAMETERS.sampling.max_rows]
    return Detection(
        p_wrong=findings.p_wrong,
        suggested=findings.suggested,
        flagged=findings.flagged,
        repairable=findings.repairable,
        model=encoder,
        smoothed=findings.smoothed if detector.model.smooths else None,
        reasons=np.where(findings.flagged, findings.reasons, np.array(None)).tolist(),
        skill=both.skill,
        details={"effort": "fast", "learnable": detector.model.correlation > 0},
        patterns=find_patterns(findings, WordIndex(findings, some)),
        checks=checks,
        reference=Reference(
            rows=len(history.examples),
            decisions=history.decisions,
            noise=both.p_wrong[count:][taught].sum() / max(taught.sum(), 1),
            scale=rows.bounds,
            copies=int(compared.copying.sum()),
            new_classes=rows.new_classes(both.suggested[:count]),
            new_topics=compared.topics,
            shifts=compared.shifts(),
        ),
        save=partial(detector.save, encoder, both),
    )


def _both_layers(corpus: Corpus, rows: Ints) -> Matrix:
    """Drift shows in how texts are written, as well as in what they are about."""
    return unit(corpus.all_layers(rows).reshape(len(rows), -1))
