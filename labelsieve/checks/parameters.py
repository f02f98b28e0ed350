"""The checks' tuned numbers. One set serves every dataset."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckParameters:
    neighbours: int = 14
    max_indexed_copies: int = 5
    """More copies of one text would crowd out every other neighbour."""

    copy_similarity: float = 0.96
    """1, less the cost of the edits as a share of the two texts' characters. A typo costs 1."""
    outer_word_cost: float = 1.25
    """Of a word before or after the text, such as a greeting or a signature."""
    inner_word_cost: float = 3.5
    """Of any other word that only one of the two texts has."""
    template_share: float = 0.01
    template_texts: int = 10
    """Wording that this share of the texts have, and at least so many, is a template's."""

    outlier_neighbours: int = 10
    outlier_class_neighbours: int = 3
    outlier_deviations: float = 3.0

    usual_share: float = 0.05
    """A trait that more of the texts have is no sign of junk."""
    gibberish_deviations: float = 5.0
    language_lead: float = 3.0
    """A language's log odds against the dataset's own, over the root of the text's length."""

    min_overlap: float = 0.7
    min_overlap_rows: int = 8


PARAMETERS = CheckParameters()
