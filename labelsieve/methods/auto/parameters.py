"""Every tuned number of `auto`. One set serves all datasets.

A "spread" is the standard deviation of a Gaussian prior, in log odds unless it says otherwise.
A "curve" is a pair of x values and a pair of y values, for `np.interp`.
"""

from dataclasses import dataclass

Curve = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class SamplingParameters:
    max_rows: int = 30_000
    """More rows add little to a model of this size. The rest are scored without being learnt."""
    max_cells: int = 30_000_000
    """Rows × classes."""
    max_copies: int = 5
    """A text that is repeated a thousand times must not outvote a thousand others."""
    min_class_rows: int = 100
    """A rare class keeps this many rows in the sample, so that it can be learnt."""
    folds: int = 9
    small_folds: int = 21
    """A small dataset can afford more folds, and misses the rows of one more."""
    small_rows: int = 2000
    large_fold_share: float = 0.5
    """A fold this large earns a warning."""
    max_fold_share: float = 0.8
    """With a larger one, nothing is flagged."""


@dataclass(frozen=True)
class FeatureParameters:
    """Saved models depend on all of these but the first two: a change needs a new model format."""

    landmarks: int = 1400
    statistics_rows: int = 4000
    hash_buckets: int = 1 << 18
    max_characters: int = 4000
    """Of a longer text only the start has its words counted. The encoder reads all of it."""
    word_gram: int = 2
    character_gram: int = 4
    pair_character_gram: int = 3
    min_measure_deviation: float = 0.02
    cosine_weight: float = 2
    jitter: float = 2e-3
    """Keeps landmarks that are nearly the same apart."""
    word_weight: float = 0.5
    pair_bandwidth: float = 4
    pair_topic_weight: float = 0.2
    pair_gap_weight: float = 0.15
    pair_difference_weight: float = 0.05
    pair_word_weight: float = 0.15
    pair_linear_weight: float = 0.05


@dataclass(frozen=True)
class RidgeParameters:
    penalties: tuple[float, ...] = (0.5, 1.5, 4.5)
    selection_rows: int = 1500
    selection_folds: int = 8
    """Few rows per fold mean many folds to try a penalty on, and a handful shows the trend."""


@dataclass(frozen=True)
class ProbeParameters:
    folds: int = 5
    calibration_rows: int = 2000
    sharpness_bounds: tuple[float, float] = (1, 50)
    sharpness_tolerance: float = 0.1
    mined_rows: int = 1500


@dataclass(frozen=True)
class CentreParameters:
    name_weight: float = 0.5
    """How far a class's name moves its centre, where names and centres fully agree."""


@dataclass(frozen=True)
class FineTuningParameters:
    models: int = 3
    epoch_bounds: tuple[int, int] = (2, 8)
    rows_to_see: int = 8000
    """A small dataset gets more epochs, so that training takes enough steps."""
    max_tokens: int = 256
    min_weight: float = 0.1
    """A row that is trusted less is not worth its time."""


@dataclass(frozen=True)
class EntailmentParameters:
    max_frozen_correlation: float = 0.55
    """Where the frozen encoder does better than this, the cross-encoder is not tried."""
    min_rows: int = 100
    """On fewer rows a trial shows nothing."""
    trial_rows: int = 200
    min_ratio: float = 0.8
    """Of its correlation with the labels on trial to the frozen encoder's."""
    max_rows: int = 5000
    """More rows take so long that the job has to ask for it."""
    core_seconds_per_row: float = 0.1
    logit_scale: float = 3


@dataclass(frozen=True)
class OrderParameters:
    min_classes: int = 4
    """With three, the middle class's errors are most of the errors."""
    min_class_rows: int = 15
    min_share_on_line: float = 0.85
    max_gap: float = 0.55


@dataclass(frozen=True)
class LearnabilityParameters:
    standard_errors: float = 2.2
    min_correlation: float = 0.07


@dataclass(frozen=True)
class TransitionPrior:
    """Prior on the transition matrix T.

    Without it T is not identifiable: a flatter classifier with T = I fits as well.
    """

    strength: float
    """Pseudo-counts at the expected noise rate, as a share of the rows."""
    bias_spread: float
    """Of a class's bias, times the root of the rows.

    Left free, the bias would take a class that collects wrong labels for one that is common.
    """
    attraction_spread: float
    """How far one class may draw more of the wrong labels than another."""
    confusion_spread: float
    """How far two classes may be confused more than the others."""


@dataclass(frozen=True)
class ClassNoiseParameters:
    uniform_prior: TransitionPrior = TransitionPrior(0.05, 60, 0.1, 0.1)
    confusion_prior: TransitionPrior = TransitionPrior(0.05, 4.5, 0.5, 0.3)
    prototype_prior: TransitionPrior = TransitionPrior(0.02, 13, 1.0, 0.3)
    uniform_share: float = 0.3
    prototype_share_by_drift: Curve = ((0.07, 0.18), (0.1, 0.8))
    """Drift is the share of rows that the prototype model alone would move to other classes."""
    prototype_share_by_rows: Curve = ((300, 1000), (0.35, 0.1))
    """On few rows, a handful of wrong labels close together can fool the flexible models."""
    min_prototype_ratio: float = 0.5
    """Of the prototype's correlation with the labels to the best one, for its full share."""
    estimate_floor: float = 0.3
    """Divided by the classes, and added to an estimate before its logarithm is taken."""
    probability_floor: float = 0.01
    """The same for a model's probabilities."""
    expected_noise: float = 0.2
    min_pseudo_counts: float = 2
    cautious_noise: float = 0.02
    cautious_strength: float = 1.0
    """The cautious prior's pseudo-counts, in units of √rows."""
    min_separation: float = 3.0
    """Classes whose evidence lies further apart than this need no cautious fit."""
    sharpening: float = 4.0
    """Where classes lie far apart, a few wrong labels fit a flat model as well as a sharp one.
    This many nats for each e-fold of sharpness settle that in favour of the sharp one."""
    sharpness_spread: float = 10.0
    weight_spread: float = 0.5
    start_sharpness: float = 2.5
    start_noise: float = 0.1
    unseen_class_bias: float = -20.0
    max_cells: int = 300_000
    min_rows: int = 2000
    max_paired_classes: int = 200
    """With more classes than this, no model has a parameter for each pair of them."""
    min_accepted_rows: int = 10
    """A class with fewer unflagged rows, and more flagged ones, may not have been learnt."""
    verified_margin: float = 0.05


@dataclass(frozen=True)
class ScoreNoiseParameters:
    """Distances are in shares of the label range."""

    max_levels: int = 21
    min_rows_per_level: int = 3
    max_rows: int = 8000
    degrees_of_freedom: float = 12
    min_width: float = 0.02
    expected_outlier_rate: float = 0.2
    rare_bands: int = 5
    rare_quantile: float = 0.25
    rare_ratio: float = 0.7
    """Fewer are expected where that quantile of the bands has under this share of even use."""
    prior_strength: float = 0.03
    """Pseudo-counts at the expected outlier rate, as a share of the rows."""
    cautious_outlier_rate: float = 0.02
    cautious_strength: float = 0.5
    """The cautious prior's pseudo-counts, in units of √rows."""
    start_outlier_odds: float = -2.0
    centre_spread: float = 0.5
    width_spread: float = 0.5
    popularity_spread: float = 1.0
    bend_slope: float = 0.6
    max_prediction: float = 8
    """In standard deviations."""
    steps_to_wrong: float = 3.5
    """Candidates lie so close that "wrong" begins midway between two of them."""
    candidates_each_side: int = 18
    copy_degrees_of_freedom: float = 4
    min_repeated_texts: int = 20
    min_repeated_share: float = 0.05
    min_disagreeing_share: float = 0.3
    """Copies that agree more often than this allows were not rated independently."""
    rating_share: float = 0.5
    """The share of a single rating's distance from its prediction that is the rater's error."""
    rating_steps: tuple[int, int] = (5, 25)
    """Scores with so many even steps are taken for single ratings."""
    max_steps: int = 100
    max_commonest_share: float = 0.5
    p_rating_otherwise: float = 0.25
    min_share_on_steps: float = 0.98
    leaning_prior_rows: float = 5
    exact_share: float = 0.25
    """The same share where the labels may be exact, such as means of many ratings."""
    rater_share_bounds: tuple[float, float] = (0.05, 0.8)
    exact_spread_factor: float = 0.4
    """A guess must not be enough to flag rows that are merely hard to predict, so it is narrow."""
    rater_prior_rows: float = 5
    exact_label_scale: float = 3.0
    extremity_scale: float = 3
    max_pull: float = 3
    max_distance: float = 4
    verified_margin: float = 0.3


@dataclass(frozen=True)
class MinedPairParameters:
    likeness_weights: tuple[float, float, float] = (0.55, 0.35, 0.1)
    """Of the last layer's cosine, the middle layer's, and shared characters."""
    good_quantile: float = 0.75
    midpoint: float = 0.47
    """A pair this far along the way from random pairs to good ones is as likely wrong as right."""
    steepness: float = 7.0
    number_weight: float = 0.7
    """Encoders overlook a changed number."""
    length_weight: float = 0.3
    """Long texts that differ still have much in common."""
    min_gap: float = 0.05
    random_quantile: float = 0.8
    max_unproven_share: float = 0.05
    min_proven_ratio: float = 0.5
    """To repair more than that share, this many of them must be as unlike as random pairs."""
    repair_probability: float = 0.65
    min_flagged: float = 0.28
    """The curve is fixed, so it learns no errors, and its low probabilities are truly low."""
    copy_cosine: float = 0.9
    """Where the label says that texts differ, a pair this alike is as likely wrong as right."""
    copy_steepness: float = 30
    max_rows: int = 4096
    min_lead: float = 0.2
    """In standard deviations: how much more alike than random pairs the pairs must be."""
    lead_standard_errors: float = 3


@dataclass(frozen=True)
class ProvenanceParameters:
    rater_spread: float = 1.0
    confidence_slope: float = -0.4
    """The prior mean, in log odds of a wrong label per standard deviation of confidence."""
    confidence_spread: float = 0.5


@dataclass(frozen=True)
class VerifiedParameters:
    unaided_spread: float = 0.8
    label_spread: float = 2.0
    evidence_spread: float = 0.3
    class_spread: float = 0.4
    rater_spread: float = 0.7
    rows_for_full_spread: int = 60
    trusted_rows: int = 40
    """The first few rows that a person verifies tend to be the odd ones."""
    slip_rate: float = 0.01
    """People slip too, and one verified row must not overturn what a thousand others show."""
    unaided_floor: float = 1e-3
    """Lets verified rows overrule a belief that was sure and wrong."""
    max_cells: int = 500_000
    rounds: int = 8
    weight: float = 3
    """In learning the classes again, a surprise in a verified row counts as that many rows'."""
    explained_share: float = 0.8
    """About this much of the targets' deviation comes back in their predictions."""


@dataclass(frozen=True)
class OpinionParameters:
    chance_standard_errors: float = 2.7
    """By how many of them a source must follow the labels or the texts to be used."""
    max_copy_disagreement: float = 0.1
    """A source that differs from the labels on under this share of their likely errors repeats
    them."""
    min_copy_errors: float = 15
    random_share: float = 0.1
    """The prior mean of the share of votes that are given at random."""
    prior_votes: float = 10
    hidden_errors: float = 0.05
    """Even a good judge errs about this often on hard rows, where that looks like label noise."""
    hidden_by_reliability: Curve = ((0.65, 0.9), (2, 1))
    """A poor source has more of them, since its random errors are never measured exactly."""
    unrandom_errors: float = 0.07
    """So much of what a source lacks in reliability is put down to hard rows, and not to chance."""
    trust_by_wins: Curve = ((0.28, 0.48), (0, 1))
    """Wins are the share of the disagreements with labels in which opinions are right."""
    prior_disagreements: float = 4
    """The unaided guess at the wins counts as this many verified rows."""
    untrusted_weight: float = 0.4
    """Opinions that may not repair still rank the rows, with this share of their weight."""
    lead_spread: float = 0.7
    """Of a source's lead over the labels, as a share of the most that their agreement allows."""
    benefit_of_doubt: float = 0.5
    """In standard errors of that lead, since a language model is usually the better source."""
    class_prior_votes: float = 50
    """A class with so many votes has its reliability halfway from the source's to its own."""
    confusion_prior_votes: float = 20
    blame_by_reliability: Curve = ((0.65, 0.8), (1, 0))
    min_granted_share: float = 0.1
    hard_position: float = 0.4
    """Rows that are wrongly labelled are often hard ones, which lie only this far along the way
    from the rows of their given class to those of their true one."""
    offset_spread: float = 0.5
    """Of a source's leaning, in standard deviations of the scores."""
    log_slope_spread: float = 0.3
    min_score_error: float = 0.04
    """As a share of the label range."""
    score_sharpness: float = 2
    penalty: float = 1.0
    """Of the ridge regression on the rows that have votes."""
    taught_spread: float = 1.0
    refits: int = 2
    min_gain: float = 0.015
    """A row with a vote is repaired if that makes its label this much likelier to be right."""
    rounds: int = 6
    first_round_share: float = 0.05
    """Of the budget. These rows are there to measure the judge."""
    min_first_round: int = 10
    answers_to_give_up: int = 150
    """A judge that is still no better than chance after so many is asked no more."""


@dataclass(frozen=True)
class OptimiserParameters:
    max_iterations: int = 80
    tolerance: float = 1e-6
    converged_gain: float = 1e-3
    """A fit that is stopped has converged all the same if its last steps gained less than this."""
    last_steps: int = 5


@dataclass(frozen=True)
class FindingParameters:
    proven_shares: tuple[float, float] = (0.5, 0.85)
    """Of the noise, from where the flags are boldest to where they are not bold at all."""
    flag_ratio: float = 1.5
    """A row that is this many times as suspect as the average one is worth a look."""
    min_flagged: float = 0.08
    """However few errors there seem to be, a row less suspect than this is not worth a look."""
    margin_by_noise: Curve = ((0.03, 0.12), (0.7, 0.3))
    """How much likelier than the label a suggestion must be. Where the model finds few errors,
    most of them are its own."""
    cautious_margin: float = 0.25
    standard_errors: float = 2.5
    """By how many of them the repairs together must be expected to remove errors."""
    good_correlation: float = 0.45
    min_repairs_if_weak: float = 0.03
    """Under `good_correlation`, rows are repaired only if this share of them is proven wrong."""
    many_verified: int = 100
    """So many verified rows show what the probabilities are worth, and set the margin."""


@dataclass(frozen=True)
class ReasonParameters:
    neighbours: int = 5
    low_confidence_quantile: float = 0.2
    min_rater_flags: int = 5
    rater_flag_ratio: float = 1.5
    words: int = 3
    min_word_rows: int = 3
    word_prior_rows: float = 3
    word_standard_errors: float = 2.5
    min_word_effect: float = 0.15


@dataclass(frozen=True)
class PatternParameters:
    min_rows: int = 6
    min_share: float = 0.02
    """Of the flagged rows."""
    min_lift: float = 1.5
    significance: float = 0.01
    max_of_a_kind: int = 4
    max_words_tried: int = 20
    max_overlap: float = 0.5
    """A word whose rows mostly belong to an earlier word's pattern adds nothing."""
    max_class_share: float = 0.9
    """Where nearly all rows have one class, it is no news that the flagged ones do."""


@dataclass(frozen=True)
class AutoParameters:
    sampling: SamplingParameters = SamplingParameters()
    features: FeatureParameters = FeatureParameters()
    ridge: RidgeParameters = RidgeParameters()
    probe: ProbeParameters = ProbeParameters()
    centres: CentreParameters = CentreParameters()
    fine_tuning: FineTuningParameters = FineTuningParameters()
    entailment: EntailmentParameters = EntailmentParameters()
    order: OrderParameters = OrderParameters()
    learnability: LearnabilityParameters = LearnabilityParameters()
    classes: ClassNoiseParameters = ClassNoiseParameters()
    scores: ScoreNoiseParameters = ScoreNoiseParameters()
    mined: MinedPairParameters = MinedPairParameters()
    provenance: ProvenanceParameters = ProvenanceParameters()
    verified: VerifiedParameters = VerifiedParameters()
    opinions: OpinionParameters = OpinionParameters()
    optimiser: OptimiserParameters = OptimiserParameters()
    findings: FindingParameters = FindingParameters()
    reasons: ReasonParameters = ReasonParameters()
    patterns: PatternParameters = PatternParameters()


PARAMETERS = AutoParameters()
