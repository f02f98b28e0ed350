"""The data recipes of Wang, Baldwin and Verspoor (2022). Each makes a new dataset from another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelsieve.methods.recipes.labels import corrupt, ratings
from labelsieve.methods.recipes.pairs import synthetic_pairs
from labelsieve.schemas.common import Label, Task
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.recipes import CorruptRecipe, RatingsRecipe, RecipeSpec


@dataclass(frozen=True)
class RecipeOutput:
    """Either new `labels` for the source's rows, or new `rows` under `columns`."""

    task: Task
    labels: Sequence[Label | None] | None = None
    """One for each example, and None where its label was empty."""
    columns: tuple[str, ...] = ()
    rows: Sequence[tuple[Label, ...]] = ()


def make(recipe: RecipeSpec, examples: Examples, seed: int) -> RecipeOutput:
    random = np.random.default_rng(seed)
    if isinstance(recipe, CorruptRecipe):
        labels = corrupt(examples, recipe.rate, random)
        return RecipeOutput(examples.task, labels=[examples.label(label) for label in labels])
    if isinstance(recipe, RatingsRecipe):
        scores = ratings(examples, recipe, random)
        return RecipeOutput(
            "score", labels=[None if np.isnan(each) else float(each) for each in scores]
        )
    pairs = synthetic_pairs(examples, recipe, random)
    return RecipeOutput("score", columns=("text_a", "text_b", "label"), rows=pairs)
