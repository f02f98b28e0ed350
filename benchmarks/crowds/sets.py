"""Real crowds, and simulated raters of real texts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.data import Dataset
from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.schemas.examples import Examples, Ratings

_ITEMS = 1500


@dataclass(frozen=True)
class CrowdSet:
    examples: Examples
    gold: Floats
    spammers: Bools | None = None
    """For each rater, where the crowd is simulated."""


@dataclass(frozen=True)
class Simulation:
    votes: tuple[int, ...] = (3,)
    """Each item draws its number of votes from these."""
    raters: int = 40
    spammers: float = 0.2
    error_rate: float = 0.25
    """Of the average honest rater. For scores, their deviation in halves of the range."""
    shared: float = 0
    """The share of an error that the item causes, so that its raters make it together."""
    learnable: bool = True


def with_ratings(examples: Examples, items: Ints, raters: Ints, labels: Floats) -> Examples:
    """Each item's label is its median, or the majority's, where a tie goes to the earliest vote."""
    order = np.argsort(items, kind="stable")
    ratings = Ratings(items[order], raters[order], labels[order])
    votes = np.split(ratings.labels, np.flatnonzero(np.diff(ratings.items)) + 1)
    given = [
        max(each, key=each.tolist().count) if examples.classes else np.median(each)
        for each in votes
    ]
    names = tuple(f"rater-{number}" for number in range(raters.max() + 1))
    return replace(examples, labels=np.array(given), ratings=ratings, rater_names=names)


def real(shared: Path, name: str, votes: int = 5, by_position: bool = False) -> CrowdSet:
    """Keeps the first `votes` of each item. `by_position` takes a vote's place for its rater."""
    rows = data.load(shared / "more-data", name)
    columns = data.read_columns(shared / "more-data" / name / "train.csv")
    _, first, items = np.unique(columns["item"], return_index=True, return_inverse=True)
    places = np.array([(items[:at] == item).sum() for at, item in enumerate(items)])
    raters = places if by_position else np.unique(columns["rater"], return_inverse=True)[1]
    kept = places < votes
    ratings = items[kept], raters[kept], rows.examples.labels[kept]
    return CrowdSet(with_ratings(rows.examples.take(first), *ratings), rows.gold[first])


def simulate(dataset: Dataset, crowd: Simulation, seed: int = 0) -> CrowdSet:
    """Raters differ in how much they do, and in skill. Half of the spammers have one answer."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(dataset.gold))[:_ITEMS]
    examples, gold = dataset.examples.take(rows), dataset.gold[rows]
    gold = gold if crowd.learnable else random.permutation(gold)
    workload = random.lognormal(0, 0.8, crowd.raters)
    sizes = random.choice(crowd.votes, len(gold))
    items = np.repeat(np.arange(len(gold)), sizes)
    shares = workload / workload.sum()
    raters = np.concatenate([random.choice(crowd.raters, n, False, shares) for n in sizes])
    errors = crowd.error_rate * random.uniform(0.3, 1.7, crowd.raters)
    vote = _classes if examples.classes else _scores
    labels, answers = vote(gold, items, raters, errors, crowd.shared, random)

    spammers = np.arange(crowd.raters) < crowd.spammers * crowd.raters
    spam = np.where(
        raters % 2, random.choice(answers, len(items)), random.choice(answers, crowd.raters)[raters]
    )
    labels = np.where(spammers[raters], spam, labels)
    return CrowdSet(with_ratings(examples, items, raters, labels), gold, spammers)


def _classes(
    gold: Floats,
    items: Ints,
    raters: Ints,
    errors: Floats,
    shared: float,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """A rater's error goes to their own rival of the true class half of the time."""
    count, true = int(gold.max()) + 1, gold[items].astype(np.int64)
    own = random.integers(1, count, (len(errors), count))[raters, true]
    shift = np.where(random.random(len(items)) < 0.5, own, random.integers(1, count, len(items)))
    misled = random.random(len(items)) < shared
    shift = np.where(misled, random.integers(1, count, len(gold))[items], shift)
    difficulty = np.where(misled, random.exponential(1, len(gold))[items], 1)
    wrong = random.random(len(items)) < errors[raters] * difficulty
    return ((true + wrong * shift) % count).astype(np.float64), np.arange(float(count))


def _scores(
    gold: Floats,
    items: Ints,
    raters: Ints,
    errors: Floats,
    shared: float,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Whole points, from raters who each lean one way."""
    half = np.ptp(gold) / 2
    leaning = random.normal(0, errors.mean() / 2, len(errors))[raters]
    common = np.sqrt(shared) * random.normal(0, errors.mean(), len(gold))[items]
    noise = leaning + common + np.sqrt(1 - shared) * random.normal(0, errors[raters])
    answers = np.arange(gold.min().round(), gold.max().round() + 1)
    return np.round(gold[items] + half * noise).clip(answers[0], answers[-1]), answers


def _simulated(name: str, crowd: Simulation, shared: Path) -> CrowdSet:
    return simulate(data.load(shared / "data", name), crowd)


def _graded(cuts: tuple[float, ...], crowd: Simulation, shared: Path) -> CrowdSet:
    """Classes that are bands of a scale, as "toxic" is, so that items near a cut are hard."""
    dataset = data.load(shared / "data", "stsb")
    scored = simulate(replace(dataset, gold=dataset.gold * 20), crowd)
    ratings, edges = scored.examples.ratings, np.array(cuts) * 20
    assert ratings is not None
    names = tuple(f"band {band}" for band in range(len(cuts) + 1))
    votes, gold = (np.digitize(each, edges).astype(float) for each in (ratings.labels, scored.gold))
    examples = replace(scored.examples, task="class", classes=names)
    return CrowdSet(with_ratings(examples, ratings.items, ratings.raters, votes), gold)


SETS: dict[str, Callable[[Path], CrowdSet]] = {}
for _name in ("weather-raters", "medical-treat-raters"):
    SETS[_name] = partial(real, name=_name)
    SETS[f"{_name}, 3 votes"] = partial(real, name=_name, votes=3)
    SETS[f"{_name}, 2 votes"] = partial(real, name=_name, votes=2)
    SETS[f"{_name}, raters unknown"] = partial(real, name=_name, by_position=True)
for _name in ("trec", "stsb"):
    for _label, _crowd in {
        "3 votes": Simulation(),
        "half spammers": Simulation(votes=(7,), spammers=0.5),
        "shared errors": Simulation(votes=(5,), error_rate=0.35, shared=0.7),
        "mostly 1 vote": Simulation(votes=(1, 1, 1, 1, 3)),
        "5,000 raters": Simulation(raters=5000),
        "unlearnable texts": Simulation(learnable=False),
        "careful raters": Simulation(raters=3, spammers=0, error_rate=0.04),
    }.items():
        SETS[f"{_name}, {_label}"] = partial(_simulated, _name, _crowd)
SETS["banking77, 3 votes"] = partial(_simulated, "banking77", Simulation())
_HONEST = Simulation(votes=(5,), spammers=0, error_rate=0.3)
SETS["stsb, one rare band"] = partial(_graded, (4.5,), _HONEST)
SETS["stsb, one rare band, unlearnable"] = partial(
    _graded, (4.5,), replace(_HONEST, learnable=False)
)
SETS["stsb, four bands"] = partial(_graded, (1.1, 2.7, 4.1), _HONEST)
SETS["stsb, two bands, 3 raters"] = partial(_graded, (3.7,), replace(_HONEST, votes=(3,), raters=3))
