"""Which words go with which labels, for reasons and patterns that a person can read."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Floats, Ints
from labelsieve.methods.auto.features.lexical import readable_words
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.prose import join_phrases

_TUNED = PARAMETERS.reasons


class WordIndex:
    """The words of the sample's rows. A row's are those of all its texts."""

    def __init__(self, findings: Findings, sample: Ints) -> None:
        self._texts, self.sample = findings.examples.texts, sample
        self.columns: dict[str, int] = {}
        rows = [
            [self.columns.setdefault(word, len(self.columns)) for word in self.words(row)]
            for row in sample
        ]
        starts = np.cumsum([0, *map(len, rows)])
        cells = np.ones(starts[-1]), np.fromiter(chain.from_iterable(rows), np.int64), starts
        self.has = csr_array(cells, shape=(len(sample), len(self.columns)))
        """Rows of the sample × words."""

    def words(self, row: int) -> list[str]:
        """Each once, in order."""
        return list(dict.fromkeys(w for text in self._texts[row] for w in readable_words(text)))


class WordEvidence:
    """Learns from the rows that are not flagged, so no flagged row speaks for itself."""

    def __init__(self, findings: Findings, index: WordIndex) -> None:
        self._findings, self._index = findings, index
        examples = findings.examples
        trusted = (examples.labelled & ~findings.flagged)[index.sample]
        labels = examples.labels[index.sample][trusted]
        has = index.has[trusted].T.tocsr()
        self._counts = has.sum(axis=1)
        self._amounts = examples.kind.scale(examples.labels) is not None
        targets = csr_array(examples.kind.targets(labels) if len(labels) else np.zeros((0, 1)))
        self._sums = has @ targets
        self._means = targets.sum(axis=0) / max(len(labels), 1)

    def sentence(self, row: int) -> str:
        """Names the row's words that point from its label to its suggestion, if any clearly do."""
        known = (word for word in self._index.words(row) if word in self._index.columns)
        words = [word for word in known if not word.isdigit() and (word[1:] or not word.isascii())]
        move = self._move(row)
        if not words or not self._counts.any() or move is None:
            return ""
        columns = [self._index.columns[word] for word in words]
        counts = self._counts[columns]
        lifts, variance = self._lifts(*move, self._sums[columns].toarray(), counts)
        clear = lifts > _TUNED.word_standard_errors * np.sqrt(variance * counts)
        effects = lifts / (counts + _TUNED.word_prior_rows)
        clear &= (counts >= _TUNED.min_word_rows) & (effects > _TUNED.min_word_effect)
        best = [at for at in np.argsort(-effects, kind="stable") if clear[at]][: _TUNED.words]
        if not best:
            return ""
        named, findings = listed([words[at] for at in best]), self._findings
        if self._amounts:
            higher = findings.suggested[row] > findings.examples.labels[row]
            return f" Other rows with {named} score {'higher' if higher else 'lower'}."
        suggested = f"“{findings.examples.classes[int(move[1])]}”"
        return f" {named} {'goes' if len(best) == 1 else 'go'} with {suggested} in other rows."

    def _move(self, row: int) -> tuple[float | None, float] | None:
        """From the label to the suggestion, or from no class to the first one that is missing."""
        examples = self._findings.examples
        given, suggested = examples.labels[row], self._findings.suggested[row]
        if not examples.kind.has_parts:
            return given, suggested
        missing, _ = examples.kind.differences(given, suggested)
        return (None, examples.classes.index(missing[0])) if missing else None

    def _lifts(
        self, given: float | None, suggested: float, sums: Floats, counts: Floats
    ) -> tuple[Floats, float]:
        """How far each word's rows lie towards the suggestion in all, and one row's variance."""
        if self._amounts and given is not None:
            return np.sign(suggested - given) * sums[:, 0], 1
        towards, share = sums[:, int(suggested)], self._means[int(suggested)]
        lifts = towards - share * counts
        if given is not None:  # A word that is commoner still in the given class points nowhere.
            away = sums[:, int(given)]
            lifts *= towards * self._means[int(given)] > away * share
        return lifts, share * (1 - share)


def pair_sentence(pair: tuple[str, ...]) -> str:
    """Says how much two texts share, and names the longest words that only one of them has."""
    first, second = (dict.fromkeys(readable_words(text)) for text in pair)
    differing = [word for word in (*first, *second) if (word in first) != (word in second)]
    if not differing:
        return " They have the same words."
    shared = len(first.keys() & second.keys())
    if shared == 0:
        return " They have no word in common."
    named = listed(sorted(differing, key=len, reverse=True)[: _TUNED.words])
    return f" They share {shared} of {shared + len(differing)} words, and differ in {named}."


def listed(words: Sequence[str]) -> str:
    return join_phrases([f"“{word}”" for word in words])
