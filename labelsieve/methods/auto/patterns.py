"""Finds what many flagged rows have in common: a word, a rater or a pair of classes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.words import WordIndex
from labelsieve.methods.interface import ErrorPattern

_TUNED = PARAMETERS.patterns


def find_patterns(findings: Findings, index: WordIndex) -> list[ErrorPattern]:
    """The largest first."""
    flagged = findings.flagged & np.isnan(findings.verified)
    if (held_out := findings.examples.held_out) is not None:
        flagged &= ~held_out  # A pattern is accepted in bulk, and only a person changes those.
    least = max(_TUNED.min_rows, _TUNED.min_share * flagged.sum())
    if flagged.sum() < least:
        return []
    found: list[ErrorPattern] = []
    for patterns in (
        _by_word(findings, flagged, least, index),
        _by_rater(findings, flagged),
        (_by_parts if findings.examples.kind.has_parts else _by_classes)(findings, flagged, least),
    ):
        found += islice(patterns, _TUNED.max_of_a_kind)
    return sorted(found, key=lambda pattern: -len(pattern.members))


def _standing_out(flags: Floats, rows: Floats, rates: Floats | float, least: float) -> Ints:
    """The groups that have far more flags than `rates` explain, the most surprising first."""
    # Bonferroni's correction, for every group that is large enough to have been reported.
    level = _TUNED.significance / max((rows >= least).sum(), 1)
    chance = bdtrc(flags - 1, rows.astype(np.int64), rates)
    found = np.flatnonzero(
        (flags >= least) & (flags > _TUNED.min_lift * rates * rows) & (chance < level)
    )
    return found[np.lexsort((-flags[found], chance[found]))]


def _by_word(
    findings: Findings, flagged: Bools, least: float, index: WordIndex
) -> Iterator[ErrorPattern]:
    """A labelling rule shows as a word whose rows have one label, and are often flagged."""
    examples, sample = findings.examples, index.sample
    strata = examples.kind.strata(examples.labels)
    groups = np.zeros(len(examples), np.int64) if strata is None else strata + 1
    of_group = csr_array((np.ones(len(sample)), (np.arange(len(sample)), groups[sample])))
    rows = (index.has.T @ of_group).tocoo()
    large = rows.data >= _TUNED.min_rows
    words, group, counts = rows.row[large], rows.col[large], rows.data[large]
    if not len(words):
        return
    doubted = flagged[sample]
    flags = (index.has[doubted].T @ of_group[doubted]).tocsr()[words, group]
    # A word must go with the label, or it only stands for a class that is flagged often.
    usual = np.bincount(groups[sample])[group] / len(sample)
    share = counts / index.has.sum(axis=0)[words]
    flags = flags * (share >= np.minimum(_TUNED.min_lift * usual, (1 + usual) / 2))
    in_sample = max(_TUNED.min_rows, least * len(sample) / len(examples))

    names, covered = list(index.columns), np.zeros(len(examples), bool)
    for at in _standing_out(flags, counts, doubted.mean(), in_sample)[: _TUNED.max_words_tried]:
        word = names[words[at]]
        candidates = np.flatnonzero(flagged & (groups == group[at]))
        members = np.array([row for row in candidates.tolist() if word in index.words(row)])
        if covered[members].mean() > _TUNED.max_overlap:
            continue
        covered[members] = True
        label = examples.kind.show_stratum(group[at] - 1)
        which = "" if strata is None else f" that are labelled {label}"
        yield ErrorPattern("words", f"Rows with “{word}”{which}", members)


def _by_rater(findings: Findings, flagged: Bools) -> Iterator[ErrorPattern]:
    examples = findings.examples
    if examples.raters is None:
        return
    known = examples.labelled & (examples.raters >= 0)
    rows = np.bincount(examples.raters[known]).astype(np.float64)
    flags = np.bincount(examples.raters[known], flagged[known]).astype(np.float64)
    # Each rater is set against the others, since one may have made most of the flags.
    others = (flags.sum() - flags + 1) / (rows.sum() - rows + 2)
    for rater in _standing_out(flags, rows, others, _TUNED.min_rows):
        if rows[rater] < rows.sum():
            members = np.flatnonzero(flagged & (examples.raters == rater))
            yield ErrorPattern("rater", f"Labels from “{examples.rater_names[rater]}”", members)


def _by_parts(findings: Findings, flagged: Bools, least: float) -> Iterator[ErrorPattern]:
    """Classes that are missing, or extra, far more often than their size explains."""
    examples, rows = findings.examples, np.flatnonzero(flagged)
    kind, members = examples.kind, defaultdict(list)
    for row in rows.tolist():
        missing, extra = kind.differences(examples.labels[row], findings.suggested[row])
        for name in missing:
            members[name, "missing"].append(row)
        for name in extra:
            members[name, "extra"].append(row)
    sizes = np.bincount(kind.sets.cells(examples.labels)[1], minlength=kind.outputs)
    # Errors that fall at random are as often the one as the other, and half of them go by size.
    shares = dict(zip(examples.classes, (sizes / sizes.sum() + 1 / len(sizes)) / 4, strict=True))
    faults, flags = list(members), np.array(list(map(len, members.values())), np.float64)
    expected = np.array([shares[name] for name, _ in faults])
    for at in _standing_out(flags, np.full(len(flags), flags.sum()), expected, least):
        name, fault = faults[at]
        description = f"Rows where “{name}” seems to be {fault}"
        yield ErrorPattern("classes", description, np.array(members[name, fault]))


def _by_classes(findings: Findings, flagged: Bools, least: float) -> Iterator[ErrorPattern]:
    examples, show = findings.examples, findings.examples.kind.show
    if not examples.classes:
        return
    given, suggested = examples.labels, findings.suggested
    moves = Counter(zip(given[flagged], suggested[flagged], strict=True))
    pairs = np.array(list(moves), np.int64)
    # Errors that fall at random go from a class to any other, as often as each occurs.
    shares = np.bincount(given[examples.labelled].astype(np.int64), minlength=len(examples.classes))
    shares = (shares + 1) / (shares + 1).sum()
    expected = (shares[pairs[:, 0]] + shares[pairs[:, 1]]) / (2 * (len(shares) - 1))
    flags = np.array(list(moves.values()), np.float64)
    for at in _standing_out(flags, np.full(len(flags), flags.sum()), expected, least):
        start, end = pairs[at]
        if shares[start] < _TUNED.max_class_share:
            members = np.flatnonzero(flagged & (given == start) & (suggested == end))
            description = f"Rows labelled {show(start)} that look like {show(end)}"
            yield ErrorPattern("classes", description, members)
