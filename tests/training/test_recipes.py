import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from labelsieve.errors import InputError
from labelsieve.methods.recipes import make
from labelsieve.methods.recipes.pairs import same_name, spliced
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.recipes import CorruptRecipe, RatingsRecipe, SyntheticPairsRecipe
from tests.training.toys import colours, reviews


def binary(classes):
    return Examples("class", [("text",)] * 201, np.array([0.0, 1.0] * 100 + [np.nan]), classes)


def sentences(groups=True):
    """Each word names its group and its sentence, so a pair's origin can be read off."""
    texts = [
        (" ".join([f"g{at % 4}"] + [f"g{at % 4}s{at}w{w}" for w in range(9)]),) for at in range(200)
    ]
    return Examples(
        "score", texts, np.full(200, np.nan), groups=np.arange(200) % 4 if groups else None
    )


def test_corruption_replaces_an_exact_share_of_scores_uniformly():
    examples = reviews(1010)
    examples.labels[1000:] = np.nan
    made = make(CorruptRecipe(rate=0.4), examples, seed=0)
    assert made.labels[1000:] == [None] * 10
    new = [new for new, old in zip(made.labels[:1000], examples.labels, strict=False) if new != old]
    assert len(new) == 400
    assert np.histogram(new, bins=4, range=(0, 5))[0] == pytest.approx([100] * 4, abs=25)
    assert make(CorruptRecipe(rate=0.4), examples, 0) == made != make(CorruptRecipe(), examples, 1)


def test_a_flipped_class_is_always_another_and_any_other():
    examples = colours(600)
    made = make(CorruptRecipe(rate=1), examples, seed=0)
    flips = Counter(zip(map(examples.label, examples.labels), made.labels, strict=True))
    assert all(old != new for old, new in flips)
    assert list(flips.values()) == pytest.approx([100] * 6, abs=25)


@pytest.mark.parametrize(
    ("classes", "positive"), [(("neg", "Pos"), None), (("0", "1"), None), (("b", "a"), "a")]
)
def test_binary_labels_become_ratings(classes, positive):
    made = make(RatingsRecipe(positive=positive), binary(classes), seed=0)
    assert made.task == "score"
    assert set(made.labels[0:200:2]) == {1, 1.5, 2, 2.5}
    assert set(made.labels[1:200:2]) == {3, 3.5, 4, 4.5}
    assert made.labels[200] is None


@pytest.mark.parametrize(
    ("second", "score"),
    [
        ("v w x y z", 3),
        ("a w x y z", 3.5),
        ("A b c y z", 4.5),
        ("a b c d e f g h i j", 4),
        ("e d c b a", 5),
    ],
)
def test_texts_of_one_name_score_by_their_shared_words(second, score):
    assert same_name("a b c d e", second, None)[2] == score


def test_a_spliced_pair_scores_by_the_share_replaced():
    template, random = "a b c d e f g h i j", np.random.default_rng(0)
    scores = {}
    for _ in range(100):
        first, second, score = spliced(template, template.upper(), random)
        replaced = "".join(word for word in second.split() if word.isupper())
        assert first == second.lower() == template
        assert replaced in "ABCDEFGHIJ"
        scores.setdefault(len(replaced), set()).add(score)
    assert scores == {1: {4.5}, 2: {4}, 3: {3.5}, 4: {3}, 5: {2}}


def test_topic_pairs_come_in_the_papers_proportions():
    examples = sentences()
    made = make(SyntheticPairsRecipe(rows=1118), examples, seed=0)
    assert made.columns == ("text_a", "text_b", "label")
    kinds = Counter()
    for first, second, score in made.rows:
        if (second,) not in examples.texts:
            low, high = 2, 4.5
        else:
            low, high = (1, 2) if first[:2] == second[:2] else (0, 1)
        assert low <= score <= high
        kinds[low] += 1
    assert kinds == {0: 200, 1: 200, 2: 718}
    assert len({frozenset(row[:2]) for row in made.rows}) == 1118


def test_without_groups_a_texts_name_is_its_first_word():
    made = make(SyntheticPairsRecipe(rule="name", rows=416), sentences(groups=False), seed=0)
    kinds = Counter((first[:2] == second[:2], score) for first, second, score in made.rows)
    assert kinds == {(False, 1): 200, (True, 3): 216}


@pytest.mark.parametrize(
    ("recipe", "examples", "code"),
    [
        (CorruptRecipe(), replace(colours(), labels=np.zeros(120)), "one_label"),
        (RatingsRecipe(), colours(), "two_classes_needed"),
        (RatingsRecipe(), binary(("cat", "dog")), "positive_class_needed"),
        (RatingsRecipe(positive="bird"), binary(("0", "1")), "positive_class_needed"),
        (SyntheticPairsRecipe(), sentences(groups=False), "groups_needed"),
    ],
)
def test_refusals(recipe, examples, code):
    with pytest.raises(InputError) as refusal:
        make(recipe, examples, seed=0)
    assert refusal.value.code == code


def test_recipes_and_the_hub_load_neither_torch_nor_the_hubs_client():
    imports = "labelsieve.methods.recipes, labelsieve.models.hub, labelsieve.models.hardware"
    check = f"import sys, {imports}; assert not {{'torch', 'huggingface_hub'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
