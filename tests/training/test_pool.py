from dataclasses import replace

import numpy as np
import pytest

from labelsieve.methods.fine_tuning.augment import reorder_segments, shuffled_negatives
from labelsieve.methods.fine_tuning.holdout import families
from labelsieve.methods.fine_tuning.pool import gather
from labelsieve.methods.interface import MethodInput
from labelsieve.models.training import translation
from labelsieve.schemas.methods import BackTranslation, named_models
from tests.training.toys import colours, mined_pairs, options_for, reviews


def pool_of(problem, runtime, **options):
    return gather(problem, options_for("baseline", **options), runtime)


def test_duplicates_and_groups_chain_into_families():
    texts = [("A  b", "c"), ("c", "a B"), ("d", "e"), ("d", "f"), ("d", "f")]
    assert families(texts, np.array([0, 1, 1, 2])).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_no_group_or_duplicate_straddles_the_split(runtime, seed):
    base = reviews(90)
    examples = replace(base.take(np.arange(120) % 90), groups=np.arange(120) // 3)
    pool = pool_of(MethodInput(examples, joint=base), replace(runtime, seed=seed))
    own_training = pool.training[pool.training < 120]
    assert 12 <= len(pool.validation) == 120 - len(own_training)
    assert not set(pool.validation.groups) & set(examples.groups[own_training])
    assert not set(pool.validation.texts) & {pool.texts[row] for row in pool.training}


def test_one_group_cannot_be_split_so_nothing_is_held_out(runtime):
    pool = pool_of(MethodInput(replace(reviews(40), groups=np.zeros(40, int))), runtime)
    assert (pool.validation, len(pool.training)) == (None, 40)
    assert "no_validation" in runtime.report.warnings


def test_a_small_class_stays_in_training(runtime):
    examples = replace(colours(100), classes=("red", "green", "blue", "rare"))
    examples.labels[:9] = 3
    assert 3 not in pool_of(MethodInput(examples), runtime, validation_share=0.5).validation.labels


def test_negatives_keep_to_their_side_of_the_split(runtime):
    pool = pool_of(MethodInput(mined_pairs()), runtime)
    assert not set(np.ravel(pool.negatives)) & set(np.ravel(pool.validation.texts))


def test_a_negative_is_never_a_known_pair_or_from_the_same_family():
    pairs = [("a", "x"), ("a", "y"), ("x", "a"), ("b", "z"), ("c", "w")]
    for seed in range(20):
        negatives = shuffled_negatives(
            pairs, np.array([0, 1, 2, 3, 3]), np.random.default_rng(seed)
        )
        assert [first for first, _ in negatives] == ["a", "a", "x", "b", "c"]
        assert not set(negatives) & {*pairs, ("a", "a"), ("x", "x"), ("b", "w"), ("c", "z")}


@pytest.mark.parametrize(
    ("text", "reordered"),
    [
        ("take one tablet, twice a day.", "twice a day, take one tablet."),
        ("it cost 1,000; too much", "too much; it cost 1,000"),
        ("今天下雨，我在家。", "我在家，今天下雨。"),
        ("no commas here", "no commas here"),
        ("again, again", "again, again"),
    ],
)
def test_segment_reordering(text, reordered):
    assert reorder_segments(text, np.random.default_rng(0)) == reordered


@pytest.mark.parametrize("strategy", ["discard", "repair", "resample"])
def test_a_copy_shares_its_sources_fate(detect, epochs, strategy):
    examples = reviews(60)
    examples = replace(
        examples, texts=[(text.replace(" ", ", ", 1),) for (text,) in examples.texts]
    )
    found = detect("two-step", MethodInput(examples, strategy), segment_reordering=True, epochs=2)

    assert len(found.flagged) == 60
    assert len(epochs[0]) == 2 * 54
    assert epochs[0] != epochs[1]
    for epoch in epochs:
        parts = [([part.strip() for part in text.split(",")], label) for text, label in epoch]
        sources, copies = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        assert sorted((text[::-1], label) for text, label in sources) == sorted(copies)


def test_back_translation_rewords_with_real_models_and_is_cached(runtime, monkeypatch):
    texts = [("The man is playing a guitar.",), ("I bought a new car yesterday.",)]
    there_and_back = BackTranslation(
        model="google/flan-t5-small",
        prompt="translate English to German: ",
        back_prompt="translate German to English: ",
    )
    problem = MethodInput(replace(reviews(2), texts=texts))
    options = {"back_translation": there_and_back, "early_stopping": False}
    pool = pool_of(problem, runtime, **options)

    assert pool.copies
    for (copy,), source in zip(pool.copies, pool.sources, strict=True):
        assert (copy,) != texts[source]
        assert ["guitar", "car"][source] in copy
    monkeypatch.delattr(translation, "_translate")
    assert pool_of(problem, runtime, **options).copies == pool.copies


def test_every_named_model_can_be_checked_against_an_allow_list():
    assert named_models(options_for("two-step")) == []
    options = options_for("baseline", model="a", back_translation={"model": "b", "back_model": "c"})
    assert named_models(options) == ["a", "b", "c"]


def test_test_rows_are_neither_trained_nor_validated_on(runtime):
    examples = replace(colours(100), held_out=np.arange(100) >= 70)
    pool = pool_of(MethodInput(examples), runtime)
    assert pool.training.max() < 70
    assert set(pool.validation.texts) <= set(examples.texts[:70])
    assert (pool.labels == examples.labels).all()
