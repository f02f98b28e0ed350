"""The tuned numbers of the crowd models. How far raters differ is not among them: it is fitted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CrowdParameters:
    rounds: int = 10
    """Of expectation and maximisation, on the votes alone and then again with the text."""
    chunk_cells: int = 1_000_000
    """Ratings × candidates that are held at once."""
    tuning_cells: int = 200_000
    """The priors are chosen on this many."""
    strength_bounds: tuple[float, float] = (2, 4096)
    """Of a prior, in imagined ratings."""
    start_strength: float = 8
    min_share: float = 0.01
    """A class that is less likely than this is left out of the raters' counts."""
    start_accuracy: float = 0.8
    start_deviation: float = 0.15
    """In shares of the range, as are all distances between scores."""
    start_slip_rate: float = 0.1
    levels: int = 41
    weight_spread: float = 3
    bias_spread: float = 2
    one_coin_share: float = 0.6
    """The weight of the model with one accuracy for each rater, beside that with confusions."""
    softening: float = 0.7
    """Multiplies the log odds of the likeliest class. People err together on hard items, so their
    votes are worth less than independent ones."""
    min_repeated_items: int = 20
    """Fewer items with two votes do not show how often raters err, so no vote is overruled."""
    min_gain: float = 0.02
    """How much likelier than the majority's label another must be to overrule it."""
    max_mean_loss: float = 0.15
    """A mean score that is this much less likely to be right than another score gives way to it."""
    max_reach: float = 10
    """A vote this many ranges of the medians away from them, such as 99 for "no idea", is wild."""
    sure: float = 0.8
    """An item whose consensus is less likely than this needs another rating."""
    text_lead: float = 0.5
    """In log odds. Text that favours the suggestion by less is not named in a reason."""
    min_ratings: int = 10
    """A rater with fewer has no standing."""
    standard_errors: float = 2.5
    min_usual_slope: float = 0.3
    """A rater who follows the items less than this sets no standard for the others."""
    max_directions: int = 4
    """With more classes than this, chance agreement is too rare for a normal curve to describe."""
    min_shortfall: float = 0.03
    """A weak rater's accuracy is surely this far under the crowd's."""
    min_leaning: float = 0.05
    min_habit_ratings: int = 4
    min_habit_share: float = 0.2


TUNED = CrowdParameters()
