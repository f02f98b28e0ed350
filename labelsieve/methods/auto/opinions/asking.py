"""Spends the judge's budget in rounds, on the rows that are likeliest to stay wrong.

Those are the rows whose truth is least certain. A row that is surely wrong needs no question, as it
is repaired anyway, and an uncertain one also teaches most about the rows like it.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.labels import LabelKind
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.noise.model import Belief, Posterior
from labelsieve.methods.auto.opinions.model import OpinionModel
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Texts

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge

_TUNED = PARAMETERS.opinions


def gather_votes(judge: "Judge | None", unaided: Posterior, context: Context) -> Floats:
    """A row for each example. The file's columns come first, and then the judge."""
    examples = context.examples
    columns = np.empty((len(examples), 0)) if examples.opinions is None else examples.opinions
    if judge is None:
        return columns
    if judge.can_ask:
        unconverged = set(context.optimiser.unconverged)
        _ask_in_rounds(judge, unaided, context, columns)
        context.optimiser.unconverged = unconverged  # Those fits only chose the rows.
    return np.column_stack([columns, _votes(judge, examples.texts, examples.kind)])


def _votes(judge: "Judge", texts: Texts, kind: LabelKind) -> Floats:
    votes = np.full(len(texts), np.nan)
    for row, answer in judge.answers(texts).items():
        if answer.label is not None:
            votes[row] = kind.number(answer.label)
    return votes


def _ask_in_rounds(judge: "Judge", unaided: Posterior, context: Context, columns: Floats) -> None:
    """Answers that are stored already play no part until their round comes, so a job that resumes
    chooses the rows that it chose before."""
    examples, report = context.examples, context.runtime.report
    votes = np.column_stack([columns, np.full(len(examples), np.nan)])
    waiting = np.ones(len(examples), bool) if examples.held_out is None else ~examples.held_out
    copies: dict[tuple[str, ...], list[int]] = {}
    for row in np.flatnonzero(waiting).tolist():
        copies.setdefault(examples.texts[row], []).append(row)

    def ask(ranked: Ints, count: int) -> int:
        chosen: list[tuple[str, ...]] = []
        for row in ranked[waiting[ranked]].tolist():
            if len(chosen) == count:
                break
            if waiting[row]:
                waiting[copies[examples.texts[row]]] = False
                chosen.append(examples.texts[row])
        judge.ask(chosen, report)
        for texts, vote in zip(chosen, _votes(judge, chosen, examples.kind), strict=True):
            votes[copies[texts], -1] = vote
        return len(chosen)

    budget = min(judge.budget, len(copies))
    first = max(round(_TUNED.first_round_share * budget), _TUNED.min_first_round)
    # A budget for every row leaves nothing to choose. One stop shows whether the judge is of use.
    everything = budget == len(copies)
    first = min(budget, _TUNED.answers_to_give_up if everything else first)
    asked = ask(_first_rows(unaided, context.sample, first), first)
    for rounds_left in range(1 if everything else _TUNED.rounds, 0, -1):
        if not judge.can_ask or asked == budget:
            return
        count = -((asked - budget) // rounds_left)
        model = OpinionModel(unaided, context, votes, refits=1)
        if asked >= _TUNED.answers_to_give_up and not _uses_judge(model):
            return
        # Only the last round looks beyond the sample, which in a large file is slow.
        batches = context.batches() if rounds_left == 1 else [context.sample]
        asked += ask(_by_doubt(model, batches), count)


def _first_rows(unaided: Posterior, sample: Batch, count: int) -> Ints:
    """Up to half are verified. The others are random, as the sample's order is, because only easy
    rows show how often a class is chosen at random. A random score shows on any row."""
    verified = ~np.isnan(sample.verified)
    first = verified & (np.cumsum(verified) <= count // 2)
    doubt = np.zeros(len(first)) if sample.examples.classes else unaided(sample).p_wrong
    return sample.rows[np.lexsort((-doubt, np.where(first, 0, 1 + verified)))]


def _uses_judge(model: OpinionModel) -> bool:
    return any(voter.column == model.votes.shape[1] - 1 for voter in model.used)


def _by_doubt(model: OpinionModel, batches: Iterable[Batch]) -> Ints:
    """Rows with no label are never repaired, and verified ones are settled, so those come last."""
    rows, doubts = [], []
    for batch in batches:
        open_ = batch.examples.labelled & np.isnan(batch.verified)
        rows.append(batch.rows)
        doubts.append(np.where(open_, _error_after_repair(model.aided(batch), batch), -1))
    return np.concatenate(rows)[np.argsort(-np.concatenate(doubts), kind="stable")]


def _error_after_repair(belief: Belief, batch: Batch) -> Floats:
    """A score has many candidates that count as right, and is seldom repaired unasked."""
    if not batch.examples.classes:
        return belief.p_wrong
    return np.asarray(1 - belief.probabilities.max(axis=1), np.float64)
