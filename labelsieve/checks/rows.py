"""What every check reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.checks.copies import Copies, find_copies
from labelsieve.checks.neighbours import Neighbours, Vectors, find_neighbours
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.models.algebra import Algebra
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples


@dataclass
class Rows:
    """A dataset, and what is known of it. What several checks need is worked out once.

    No check may let a held-out row's label decide anything about a training row.
    """

    examples: Examples
    topics: Vectors | None
    """From the encoder's last layer. None in a job without an encoder, as `forms` is."""
    forms: Vectors | None
    """From its middle layer, which keeps more of how a text is written."""
    predictions: Matrix | None
    """Of `kind.targets`, by a model that did not see the row's label. They may be set late."""
    algebra: Algebra
    report: Reporter

    @cached_property
    def held_out(self) -> Bools:
        held_out = self.examples.held_out
        return np.zeros(len(self.examples), bool) if held_out is None else held_out

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.examples, self.held_out)

    @cached_property
    def reference(self) -> Ints:
        """The rows that others are compared with: labelled training rows, with few copies each."""
        rows = np.flatnonzero(self.examples.labelled & ~self.held_out)
        rows = rows[np.argsort(self.copies.groups[rows], kind="stable")]
        groups = self.copies.groups[rows]
        earlier = np.arange(len(rows)) - np.searchsorted(groups, groups)
        return np.sort(rows[earlier < PARAMETERS.max_indexed_copies])

    @cached_property
    def neighbours(self) -> Neighbours | None:
        """Every row's, among `reference`."""
        if self.topics is None:
            return None
        every, count = np.arange(len(self.examples)), PARAMETERS.neighbours
        return find_neighbours(self.topics, every, self.reference, count, self.algebra, self.report)
