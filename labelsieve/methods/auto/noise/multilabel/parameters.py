"""The tuned numbers for multi-label rows. Spreads are in log odds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MultiLabelParameters:
    floor: float = 0.005
    """Added to an estimate of a class, and to its complement, before their logarithms are taken."""
    jitter: float = 0.01
    """Keeps features that are nearly the same apart."""
    weight_spread: float = 10
    bias_spread: float = 0.1
    """Left free, a class's bias would take one that collects wrong labels for a common one."""
    rate_spread: float = 0.4
    """How far one class may be added, or dropped, more often than the prior has it."""
    cautious_noise: float = 0.02
    cautious_strength: float = 2
    """The prior's pseudo-counts, in units of √rows."""
    sharpening: float = 0.02
    """Over the share of the variance that is unexplained, the charge for doubt, up to 1."""
    hidden_noise: float = 0.5
    """The odds of an error that the labels cannot prove, in a task that the model cannot learn.
    They fall with the square of the share of the variance that it leaves unexplained."""
    attraction: float = 0.2
    """Such an error adds a class in proportion to this power of the class's odds."""
    slips: float = 0.02
    """However easy the task, a class is missing at these odds, and extra in as many rows."""
    blunders: float = 0.03
    """Times that share: how often the model is wrong however sure it is."""
    doubted_classes: int = 6
    """A row's candidates are all the ways to change so many of its classes."""
    opinion_bonus: float = 10
    """In choosing those, for a class on which an opinion differs from the label."""


TUNED = MultiLabelParameters()
