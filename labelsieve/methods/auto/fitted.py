"""A noise model with all its corrections, which turns batches of rows into findings."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.arrays import Bools, Ints
from labelsieve.methods.auto import probe
from labelsieve.methods.auto.context import Batch
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.held_out import flag_held_out
from labelsieve.methods.auto.noise.batch import weigh_batch
from labelsieve.methods.auto.noise.mined import mined_class
from labelsieve.methods.auto.noise.model import NoiseModel
from labelsieve.methods.auto.noise.provenance import weigh_provenance
from labelsieve.methods.auto.noise.verified import learn_from_verified
from labelsieve.methods.auto.opinions.asking import gather_votes
from labelsieve.methods.auto.opinions.model import OpinionModel, suggest_estimates
from labelsieve.methods.auto.parameters import PARAMETERS

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge


class FittedDetector:
    """A fitted noise model, corrected by raters, confidences, verified rows and opinions."""

    def __init__(self, model: NoiseModel) -> None:
        self.model, self._context = model, model.context
        self._posterior = learn_from_verified(weigh_provenance(model), model.context)
        self._as_taught = self._posterior
        self._opinions: OpinionModel | None = None

    def consult(self, judge: "Judge | None") -> OpinionModel:
        """Asks the judge, if there is one, and counts its votes and those of the file's columns."""
        votes = gather_votes(judge, self._posterior, self._context)
        self._context.runtime.report.progress("weighing the opinions", 0, 1)
        opinions = OpinionModel(self._posterior, self._context, votes)
        self._opinions, self._posterior = opinions, opinions.belief
        return opinions

    def weigh_new(self, batch: Batch, telling: Bools) -> None:
        """Learns from the `telling` rows of a batch how noisy the new rows are, afresh."""
        self._posterior = weigh_batch(self._as_taught, self._context.sample, batch, telling)

    def check(self, batches: Iterable[Batch], spared: Ints | None = None) -> Findings:
        """The `spared` rows are not flagged, and have no say in whether repairs are safe."""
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
        if spared is not None:
            findings.scored[spared] = False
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
