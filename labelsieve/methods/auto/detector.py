"""The detector's steps, in order: describe, gather evidence, fit a noise model, decide, explain."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.methods.auto import probe
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.dataset_checks import check_dataset
from labelsieve.methods.auto.evidence.centres import describe_classes
from labelsieve.methods.auto.explain import give_reasons
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.held_out import flag_held_out
from labelsieve.methods.auto.job_warnings import warn
from labelsieve.methods.auto.noise import noise_model_for
from labelsieve.methods.auto.noise.mined import mined_class
from labelsieve.methods.auto.noise.model import NoiseModel
from labelsieve.methods.auto.noise.provenance import weigh_provenance
from labelsieve.methods.auto.noise.verified import learn_from_verified
from labelsieve.methods.auto.opinions.asking import gather_votes
from labelsieve.methods.auto.opinions.model import OpinionModel, suggest_estimates
from labelsieve.methods.auto.opinions.report import OpinionReport
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.patterns import find_patterns
from labelsieve.methods.auto.words import WordIndex
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.hardware import resolve_device
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import hide_held_out
from labelsieve.schemas.methods import AutoOptions

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge


def detect(given: MethodInput, options: AutoOptions, runtime: Runtime) -> Detection:
    examples, corpus = given.examples, None
    # The user's predictions stand in for the encoder, unless the job asks for one too.
    if examples.predictions is None or options.model or options.effort == "thorough":
        corpus = Corpus(examples.texts, options.model or default_model(examples.texts), runtime)
    model_type = noise_model_for(hide_held_out(examples))

    with threadpool_limits(1, "blas"):
        context = Context(examples, corpus, options, runtime, kernel=model_type.uses_kernel)
        context.class_descriptions = describe_classes(given.class_descriptions, context)
        effort = "fast"
        tunable = model_type.uses_kernel and not examples.kind.has_parts
        if corpus and tunable and _is_thorough(options, runtime):
            from labelsieve.methods.auto.evidence import fine_tuning  # It loads torch.

            def check_sample() -> Findings:
                return FittedDetector(model_type(context)).check([context.sample])

            if options.effort:
                fine_tuning.fine_tune(context, corpus.model, check_sample)
            if options.effort or fine_tuning.fine_tune_if_possible(
                context, corpus.model, check_sample
            ):
                effort = "thorough"
        detector = FittedDetector(model_type(context))
        opinions = None
        if given.judge or examples.opinions is not None:
            opinions = OpinionReport(detector.consult(given.judge), context, given.judge)
        findings = detector.check(context.batches())
        checks, neighbours = check_dataset(findings, context)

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
        model=corpus.model if corpus else None,
        smoothed=findings.smoothed if model.smooths else None,
        reasons=reasons,
        neighbours=neighbours,
        skill=findings.skill,
        details={"effort": effort, "learnable": model.correlation > 0},
        patterns=find_patterns(findings, words),
        crowd=model.crowd(findings),
        opinions=opinions.result(findings) if opinions else None,
        checks=checks,
        save=partial(detector.save, corpus.model, findings) if corpus else None,
    )


def _is_thorough(options: AutoOptions, runtime: Runtime) -> bool:
    return options.effort == "thorough" if options.effort else resolve_device(runtime) == "cuda"


class FittedDetector:
    """A fitted noise model, corrected by raters, confidences, verified rows and opinions."""

    def __init__(self, model: NoiseModel) -> None:
        self.model, self._context = model, model.context
        self._posterior = learn_from_verified(weigh_provenance(model), model.context)
        self._opinions: OpinionModel | None = None

    def consult(self, judge: "Judge | None") -> OpinionModel:
        """Asks the judge, if there is one, and counts its votes and those of the file's columns."""
        votes = gather_votes(judge, self._posterior, self._context)
        self._context.runtime.report.progress("weighing the opinions", 0, 1)
        opinions = OpinionModel(self._posterior, self._context, votes)
        self._opinions, self._posterior = opinions, opinions.belief
        return opinions

    def check(self, batches: Iterable[Batch]) -> Findings:
        findings, opinions = Findings(self._context.examples), self._opinions
        if opinions:
            findings.voted = opinions.voted
            enough = min(1, findings.voted.sum() / PARAMETERS.findings.many_verified)
            findings.opinion_aid = opinions.trust * enough
        for batch in batches:
            belief = self._posterior(batch)
            findings.scored[batch.rows] = True
            findings.p_wrong[batch.rows] = belief.p_wrong
            findings.reasons[batch.rows] = belief.reasons()
            agrees = self.model.suggest(belief, batch, findings)
            if opinions and self.model.smooths and batch.examples.ratings is None:
                agrees = suggest_estimates(belief, batch, findings, agrees)
            change = agrees.astype(np.float32) - belief.right
            findings.cautious_p_wrong[batch.rows] = (belief.cautious * ~belief.right).sum(axis=1)
            findings.gain[batch.rows] = (belief.probabilities * change).sum(axis=1)
            findings.cautious_gain[batch.rows] = (belief.cautious * change).sum(axis=1)
        if self._context.plan.largest_fold > PARAMETERS.sampling.max_fold_share:
            self.model.correlation = 0  # Most rows were scored by a model that saw almost none.
        if opinions and opinions.used:  # They can doubt labels that the texts do not predict.
            least = PARAMETERS.learnability.min_correlation
            self.model.correlation = max(self.model.correlation, least)
        p_wrong = findings.p_wrong.copy()
        self.model.decide(findings)
        findings.follow_verified()
        flag_held_out(findings, self._context.given, p_wrong)
        return findings

    def save(self, encoder: str, findings: Findings, folder: Path) -> None:
        """Saves the probe, trained on the labels as they are now believed to be."""
        context, sample, kind = self._context, self._context.sample, self._context.examples.kind
        with threadpool_limits(1, "blas"):
            targets = self.model.corrected_targets(self._posterior(sample), findings)
            if context.ridge and context.feature_map and sample.features is not None:
                head = probe.fit_head(context.ridge, sample.features, sample.folds, targets, kind)
                probe.save(folder, encoder, context.feature_map, head, context.runtime)
                return

        # Mined pairs may hold no mismatch at all, so their model also learns from shuffled ones.
        pairs = sample.examples.texts[: PARAMETERS.probe.mined_rows]
        shuffled = [(pair[0], pairs[index - 1][1]) for index, pair in enumerate(pairs)]
        mismatch = np.full(len(pairs), float(not mined_class(sample.examples)))
        parts = [targets[: len(pairs)], kind.targets(mismatch)]
        student = probe.Probe([*pairs, *shuffled], context.runtime, encoder)
        head = student.fit(np.vstack(parts, dtype=np.float32))
        probe.save(folder, encoder, student.feature_map, head, context.runtime)
