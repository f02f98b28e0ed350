from dataclasses import replace
from math import exp

import numpy as np
import pytest
import torch
from scipy import special

from labelsieve.errors import InputError
from labelsieve.methods.fine_tuning.pool import gather
from labelsieve.methods.interface import MethodInput
from labelsieve.methods.noise_layer import noise_rate
from labelsieve.methods.scoring import precision_and_recall
from labelsieve.models.training.heads import NoiseLayer
from tests.training.toys import colours, mined_pairs, options_for, reviews, spoil

HEAD = torch.tensor([[0.8, 0.2]]).log()


def first_class(layer, confidence=1.0):
    return layer(HEAD, torch.tensor([confidence])).softmax(dim=1)[0, 0].item()


def softmax(first, second):
    return pytest.approx(exp(first) / (exp(first) + exp(second)))


def test_the_noise_layer_is_the_softmax_of_q_times_the_heads_probabilities():
    layer = NoiseLayer(2, by_confidence=False, learning_rate=0.1)
    assert first_class(layer) == softmax(0.8, 0.2)
    layer.q.data = torch.tensor([[[2.0, 1.0], [0.0, 3.0]]])
    assert first_class(layer) == softmax(2 * 0.8 + 0.2, 3 * 0.2)


def test_confidence_mixes_the_two_matrices():
    layer = NoiseLayer(2, by_confidence=True, learning_rate=0.1)
    assert first_class(layer, 0.3) == softmax(0.8, 0.2)
    layer.q.data[0] = torch.tensor([[2.0, 1.0], [0.0, 3.0]])
    assert first_class(layer, 1.0) == softmax(1.8, 0.6)
    assert first_class(layer, 0.0) == softmax(0.8, 0.2)
    assert first_class(layer, 0.25) == softmax(0.25 * 1.8 + 0.75 * 0.8, 0.25 * 0.6 + 0.75 * 0.2)


def test_confidence_is_min_max_scaled(runtime):
    examples = replace(colours(4), confidence=np.array([20, 70, np.nan, 30.0]))
    pool = gather(MethodInput(examples), options_for("confidence-layer"), runtime)
    assert pool.confidence.tolist() == [0, 1, 0.2, 0.2]


def test_it_finds_flips_and_q_learns_which_way_they_go(detect):
    clean, validation = colours(400), colours(60, seed=1)
    examples, wrong = spoil(clean, every=4)
    found = detect("noise-layer", MethodInput(examples, validation=validation), epochs=4)

    assert min(precision_and_recall(found.flagged, wrong)) > 0.95
    assert (found.suggested == clean.labels).all()
    assert found.p_wrong[wrong].min() > found.p_wrong[~wrong].max()
    q = np.array(found.details["q"])
    for true in range(3):
        assert q[true, true] > q[(true + 1) % 3, true] > q[(true + 2) % 3, true]
    share = pytest.approx(np.mean(validation.labels == 0))
    assert found.details["class_shares"]["red"] == {"predicted": share, "true": share}


def test_the_confidence_layer_learns_that_doubted_rows_are_noisier(detect):
    examples, wrong = spoil(colours(400), every=4)
    doubted = np.arange(400) % 2 == 0
    found = detect("confidence-layer", replace(examples, confidence=1.0 - doubted), epochs=4)
    assert min(precision_and_recall(found.flagged, wrong)) > 0.9
    assert np.trace(found.details["q_trusted"]) > np.trace(found.details["q_doubted"])


def test_the_plain_loss_lets_a_small_class_be_learnt(detect, runtime):
    examples = colours(675)
    examples = examples.take(np.flatnonzero((examples.labels < 2) | (np.arange(675) < 45)))
    small = examples.labels == 2
    assert (detect("noise-layer", examples).suggested[small] == 2).all()
    assert not runtime.report.warnings

    assert not detect("noise-layer", examples, plain_loss=0).flagged[small].any()
    assert "'blue'" in runtime.report.warnings["classes_not_learnt"]


def test_empty_labels_and_tiny_classes_are_never_flagged(detect):
    examples = colours(200)
    truth = examples.labels.copy()
    examples.labels[:4] = np.nan, np.nan, 3, 3
    found = detect("noise-layer", replace(examples, classes=(*examples.classes, "rare")), epochs=4)
    assert (found.suggested[:4] == truth[:4]).all()
    assert not found.flagged[:4].any()
    assert not found.p_wrong[:2].any()


@pytest.mark.parametrize("name", ["noise-layer", "baseline"])
def test_mined_pairs_train_against_negatives_that_are_no_findings(detect, runtime, epochs, name):
    found = detect(name, mined_pairs(60), epochs=1)
    assert sorted(target for _, target in epochs[0]) == [0] * 54 + [1] * 54
    assert len(found.p_wrong) == len(found.flagged) == len(found.suggested) == 60
    assert found.details["class_shares"]["match"]["true"] == 0.5
    assert "shuffled_negatives" in runtime.report.warnings


def test_two_classes_get_negatives_only_on_request(runtime):
    examples = mined_pairs(40)
    examples.labels[10:] = 1
    plain, shuffled = (
        gather(
            MethodInput(examples), options_for("baseline", early_stopping=False, **asked), runtime
        )
        for asked in ({}, {"negatives": "shuffle"})
    )
    assert not plain.negatives
    assert (len(shuffled.negatives), shuffled.negative_class) == (30, 0)


@pytest.mark.parametrize(
    ("name", "examples", "options", "code"),
    [
        ("noise-layer", reviews(), {}, "wrong_task"),
        ("confidence-layer", colours(), {}, "confidence_needed"),
        ("confidence-layer", replace(colours(), confidence=np.ones(120)), {}, "confidence_needed"),
        ("noise-layer", colours(), {"negatives": "shuffle"}, "negatives_need_pairs"),
        ("noise-layer", replace(mined_pairs(), groups=np.zeros(60, int)), {}, "no_negatives"),
    ],
)
def test_refusals(detect, name, examples, options, code):
    with pytest.raises(InputError) as refusal:
        detect(name, examples, **options)
    assert refusal.value.code == code


@pytest.mark.parametrize("rate", [0, 0.2, 0.4])
def test_an_unsure_head_does_not_inflate_the_noise(rate):
    random, classes = np.random.default_rng(0), 50
    logits = random.normal(size=(4000, classes)) + 2 * np.eye(classes)[np.arange(4000) % classes]
    truth = (4 * logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    moved = (truth + random.integers(1, classes, len(truth))) % classes
    given = np.where(random.random(len(truth)) < rate, moved, truth)
    unsure = special.softmax(logits, axis=1)
    assert 1 - unsure[np.arange(len(given)), given].mean() > 0.8
    assert noise_rate(unsure, given) == pytest.approx(rate, abs=0.03)
