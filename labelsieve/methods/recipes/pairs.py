"""Synthetic pairs with similarity scores, by the rules of section 6.2.3."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from labelsieve.errors import InputError
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.recipes import SyntheticPairsRecipe

Pair = tuple[str, str, float]
Rule = Callable[[str, str, np.random.Generator], Pair | None]
"""Scores two texts, or makes a pair from them. None means that they don't suit the rule."""

SCORE_BY_TENTHS_REPLACED = {1: 4.5, 2: 4.0, 3: 3.5, 4: 3.0, 5: 2.0}
_TRIES_PER_PAIR = 30


def other_name(first: str, second: str, random: np.random.Generator) -> Pair:
    return first, second, 1.0


def same_name(first: str, second: str, random: np.random.Generator) -> Pair:
    """3, and 0.5 more for each fifth of both texts' words that they share, up to 5."""
    words = [Counter(text.casefold().split()) for text in (first, second)]
    fifths = 5 * (words[0] & words[1]).total() // max(each.total() for each in words)
    return first, second, min(3 + fifths / 2, 5.0)


def other_topic(first: str, second: str, random: np.random.Generator) -> Pair:
    return first, second, round(random.uniform(0, 1), 2)


def same_topic(first: str, second: str, random: np.random.Generator) -> Pair:
    return first, second, round(random.uniform(1, 2), 2)


def spliced(template: str, donor: str, random: np.random.Generator) -> Pair | None:
    """Replaces a run of the template's words with the donor's at the same positions."""
    words, others = template.split(), donor.split()
    count = max(1, round(int(random.integers(1, 6)) * len(words) / 10))
    room = min(len(words), len(others)) - count
    if room < 0:
        return None
    start = int(random.integers(room + 1))
    changed = [*words[:start], *others[start : start + count], *words[start + count :]]
    # The donor may have some of the same words, and then fewer were really replaced.
    replaced = sum(old != new for old, new in zip(words, changed, strict=True))
    score = SCORE_BY_TENTHS_REPLACED.get(round(10 * replaced / len(words)))
    return None if score is None else (template, " ".join(changed), score)


# Each rule, whether it draws both texts from one group, and how many such pairs the paper made.
_MIXES: dict[str, list[tuple[Rule, bool, int]]] = {
    "topic": [(other_topic, False, 200), (same_topic, True, 200), (spliced, True, 718)],
    "name": [(other_name, False, 200), (same_name, True, 216)],
}


def synthetic_pairs(
    examples: Examples, recipe: SyntheticPairsRecipe, random: np.random.Generator
) -> list[Pair]:
    """No pair is made twice, so few texts may give fewer pairs than were asked for."""
    group_of = _group_of_each_text(examples, recipe)
    texts = list(group_of)
    members = defaultdict(list)
    for text, group in group_of.items():
        members[group].append(text)
    in_company = [text for text in texts if len(members[group_of[text]]) > 1]
    if len(members) < 2 or not in_company:
        raise InputError(
            "groups_needed",
            f"Synthetic pairs need texts from two or more {recipe.rule}s, some of which share one. "
            f"Name the column that holds each text's {recipe.rule} as `group`.",
        )

    def pick(choices: list[str]) -> str:
        return choices[random.integers(len(choices))]

    mix = _MIXES[recipe.rule]
    bounds = np.cumsum([0] + [count for _, _, count in mix])
    quotas = np.diff(np.round(bounds * (recipe.rows or len(texts)) / bounds[-1])).astype(int)
    pairs: dict[frozenset[str], Pair] = {}
    for (rule, within, _), quota in zip(mix, quotas, strict=True):
        goal = len(pairs) + quota
        for _ in range(quota * _TRIES_PER_PAIR):
            first = pick(in_company if within else texts)
            second = pick(members[group_of[first]] if within else texts)
            suitable = first != second and (group_of[first] == group_of[second]) == within
            if suitable and (pair := rule(first, second, random)):
                pairs.setdefault(frozenset(pair[:2]), pair)
            if len(pairs) == goal:
                break
    made = list(pairs.values())
    return [made[index] for index in random.permutation(len(made))]


def _group_of_each_text(examples: Examples, recipe: SyntheticPairsRecipe) -> dict[str, int | str]:
    texts = [(text, at) for at, row in enumerate(examples.texts) for text in row if text.strip()]
    if examples.groups is not None:
        return {text: int(examples.groups[at]) for text, at in texts}
    if recipe.rule == "name":
        return {text: text.split()[0].casefold().strip(",:;") for text, _ in texts}
    return {}
