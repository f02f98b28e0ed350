"""The checks' tuned numbers. One set serves every dataset."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckParameters:
    neighbours: int = 14
    max_indexed_copies: int = 5
    """More copies of one text would crowd out every other neighbour."""
    max_rows_searched_in_full: int = 6000
    cell_rows: int = 250
    cells_searched: int = 16

    copy_distance: float = 0.04
    """The cost of the edits as a share of the two texts' characters. A typo costs 1."""
    outer_word_cost: float = 1.25
    """Of a word before or after the text, such as a greeting or a signature."""
    inner_word_cost: float = 3.5
    """Of any other word that only one of the two texts has."""
    template_share: float = 0.01
    template_texts: int = 10
    """Wording that this share of the texts have, and at least so many, is a template's."""

    outlier_neighbours: int = 10
    outlier_ring: tuple[float, float] = (0.025, 0.075)
    """Of all rows, nearest first. A batch of outliers must be smaller than that to be found."""
    outlier_weights: tuple[float, float, float] = (1, 1, 2)
    """Of the nearest rows' topics, the ring's topics, and the ring's forms."""
    outlier_batch_weight: float = 0.5
    outlier_deviations: float = 2.95
    outlier_doubt_rows: int = 30
    """What is usual is less sure in a small dataset. With this many rows, the limit doubles."""
    small_class_share: float = 0.1

    usual_share: float = 0.05
    usual_texts: int = 10
    """A trait that more than this share of the texts have, and more than so many, is not junk."""
    max_familiar_words: float = 0.2
    """A text in the dataset's language has more of its common words than this share."""
    gibberish_deviations: float = 2.5
    language_lead: float = 3.0
    """A language's log odds against the dataset's own, over the root of the text's length."""

    min_overlap: float = 0.6
    full_overlap: float = 0.9
    """Two classes are listed unless their rows prove that they overlap less than this."""
    min_overlap_rows: int = 8
    min_rater_confusion: float = 0.35
    """How often two votes on an item differ, if both are for one of the pair. Chance is 0.5."""


PARAMETERS = CheckParameters()
