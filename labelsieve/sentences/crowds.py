"""How far a crowd agrees, and what is known of its raters."""

from labelsieve.schemas.crowds import Crowd
from labelsieve.schemas.summary import Summary
from labelsieve.sentences.figures import count

STANDINGS = {
    "reliable": "reliable",
    "weak": "weak",
    "random": "seems random",
    "too_few": "too few ratings to tell",
}
# The thresholds that are customary for alpha.
_AGREEMENT = (
    (0.8, "The raters agree well"),
    (0.667, "The raters agree fairly well"),
    (0.0, "The raters often disagree"),
)


def lines(summary: Summary) -> list[str]:
    """What the headline leaves out. Empty unless the file is a crowd's."""
    if (crowd := summary.crowd) is None:
        return []
    return [
        line for line in (about_size(crowd), about_agreement(crowd), about_random(crowd)) if line
    ]


def plain_vote(summary: Summary) -> str:
    """What an item's given label is."""
    return "median" if summary.scale else "majority"


def headline(crowd: Crowd, plain: str) -> str:
    items = count(crowd.items, "item")
    if crowd.overruled:
        said = f"The consensus overrules the {plain} on {crowd.overruled:,} of {items}"
    else:
        said = f"The consensus follows the {plain} on all {items}"
    needs = "needs" if crowd.unsure == 1 else "need"
    return f"{said}, and {crowd.unsure:,} {needs} another rating." if crowd.unsure else f"{said}."


def about_size(crowd: Crowd) -> str:
    by = f", by {count(crowd.raters, 'rater')}" if crowd.raters else ""
    return f"There are {count(crowd.ratings, 'rating')} of {count(crowd.items, 'item')}{by}."


def about_agreement(crowd: Crowd) -> str:
    if crowd.alpha is None:
        return "Agreement cannot be measured on these ratings."
    below = (words for least, words in _AGREEMENT if crowd.alpha > least)
    return (
        f"{next(below, 'The raters agree no more than chance')}: Krippendorff's alpha is "
        f"{crowd.alpha:.2f}, where 1 is full agreement and 0 is chance."
    )


def about_random(crowd: Crowd) -> str:
    if not crowd.random_raters:
        return ""
    seems = "seems" if crowd.random_raters == 1 else "seem"
    return f"{count(crowd.random_raters, 'rater')} {seems} to answer at random."
