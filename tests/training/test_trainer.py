from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from labelsieve.errors import InputError
from labelsieve.models.training import pretrained
from labelsieve.models.training.batches import prediction_batches, training_batches
from labelsieve.models.training.card import Card
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.trainer import Trainer, TrainingSet, rate_factor
from tests.support.tiny_models import tiny_encoder
from tests.training.toys import colours, options_for, reviews

PAIRS = [("a cat", "the dog runs"), ("good", "bad"), ("the red bird sings a song", "a fish")]


@pytest.fixture
def trainer_for(encoder, runtime):
    def trainer_for(examples, encoder=encoder, **options):
        options = options_for("baseline", **options)
        model = TextModel.start(Card.of(str(encoder), examples, options), runtime)
        return Trainer(model, options, seed=0)

    return trainer_for


def train(trainer, examples, targets=None, weights=None):
    targets = examples.labels if targets is None else targets
    rows = TrainingSet(trainer.model.tokenise(examples.texts), targets, weights)
    for epoch in range(1, trainer.options.epochs + 1):
        trainer.train_epoch(epoch, rows)
    return trainer.model.predict(examples.texts)


def without_dropout(trainer):
    for module in trainer.model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return trainer


def fail_over(model, rows):
    def hook(module, arguments):
        if len(arguments[0]["input_ids"]) > rows:
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(hook)


@pytest.mark.parametrize("head", ["cls", "hconv"])
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert", "mpnet"])
def test_each_family_trains_the_right_weights_and_ignores_padding(
    trainer_for, tmp_path, family, head
):
    examples = replace(reviews(3), texts=PAIRS)
    trainer = trainer_for(examples, tiny_encoder(tmp_path / "tiny", family, layers=3), head=head)
    before = {name: each.clone() for name, each in trainer.model.encoder.named_parameters()}
    together = train(trainer, examples)

    after = dict(trainer.model.encoder.named_parameters())
    changed = " ".join(name for name in before if not torch.equal(before[name], after[name]))
    assert "word_embeddings" not in changed
    for part in ("position_embeddings", "layer.0.", "layer.1.", "layer.2."):
        assert part in changed

    trainer.model.save(tmp_path / "saved")
    loaded = TextModel.load(tmp_path / "saved")
    assert [loaded.predict([pair])[0, 0] for pair in PAIRS] == pytest.approx(
        together[:, 0], abs=0.02
    )


@pytest.mark.parametrize(
    ("width", "depth", "head", "lowest"),
    [(768, 12, "hconv", 8), (384, 12, "hconv", 0), (768, 6, "hconv", 0), (768, 12, "cls", 0)],
)
def test_hconv_freezes_the_lower_layers_of_a_large_encoder_only(
    trainer_for, encoder, monkeypatch, width, depth, head, lowest
):
    config = AutoConfig.from_pretrained(encoder, hidden_size=width, num_hidden_layers=depth)
    with torch.device("meta"):
        weightless = AutoModel.from_config(config).to_empty(device="cpu")
    loaded = weightless, AutoTokenizer.from_pretrained(encoder)
    monkeypatch.setattr("labelsieve.models.training.model.load_pretrained", lambda *_: loaded)
    trainer_for(reviews(), head=head)

    trained = [layer.output.dense.weight.requires_grad for layer in weightless.encoder.layer]
    assert trained == [at >= lowest for at in range(depth)]
    assert weightless.embeddings.position_embeddings.weight.requires_grad == (lowest == 0)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_the_shortcuts_give_what_the_whole_encoder_does(trainer_for, tmp_path, family):
    folder = tiny_encoder(tmp_path / "tiny", family)
    model = trainer_for(reviews(), folder).model.eval()
    model.dtype = torch.float32
    inputs = model.tokenise(PAIRS).padded(np.arange(3), model.device)
    states = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
    expected = model.head["output"](model.head["features"](states, None))
    assert torch.allclose(model(inputs), expected, atol=1e-5)


def test_the_heads_have_the_papers_shapes(trainer_for):
    hconv = trainer_for(reviews(), head="hconv").model.head
    assert [branch.kernel_size for branch in hconv["features"].branches] == [(2,), (3,), (4,)]
    assert hconv["features"].shared.weight.shape == (128, 32, 2)
    assert hconv["output"].weight.shape == (1, 768)
    cls, states = trainer_for(reviews()).model.head["features"], torch.randn(2, 5, 32)
    expected = torch.tanh(states[:, 0] @ cls.dense.weight.T + cls.dense.bias)
    assert torch.allclose(cls(states, torch.ones(2, 5)), expected, atol=1e-6)


def test_batches_hold_what_the_tokenizer_would_pad(trainer_for):
    model = trainer_for(reviews()).model
    padded = model.tokenise(PAIRS).padded(np.arange(3), model.device)
    expected = model.tokenizer(*map(list, zip(*PAIRS, strict=True)), padding=True)
    assert {name: each.long().tolist() for name, each in padded.items()} == dict(expected)


def test_length_buckets_cover_every_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 128, 2005)
    batches = training_batches(lengths, 16, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(2005))
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.05 * lengths.sum()

    batches = prediction_batches(lengths, 512)
    assert sorted(np.concatenate(batches)) == list(range(2005))
    assert max(len(batch) * lengths[batch].max() for batch in batches) <= 512


def test_the_rate_warms_up_and_falls_linearly():
    factors = [rate_factor(position, 0.1) for position in (0, 0.05, 0.1, 0.55, 1)]
    assert factors == pytest.approx([0, 0.5, 1, 0.5, 0])
    assert rate_factor(0, 0) == 1


def test_rows_of_no_weight_teach_nothing(trainer_for):
    examples, weights = reviews(48), np.arange(48) % 2.0
    other = np.where(weights, examples.labels, 5 - examples.labels)
    first = train(trainer_for(examples), examples, weights=weights)
    assert (train(trainer_for(examples), examples, other, weights) == first).all()


def test_soft_targets_are_learnt(trainer_for):
    examples = colours(160)
    predictions = train(trainer_for(examples), examples, np.tile([0.7, 0.2, 0.1], (160, 1)))
    assert predictions.mean(axis=0) == pytest.approx([0.7, 0.2, 0.1], abs=0.03)


@pytest.mark.parametrize(
    "option", [{"weight_decay": 0.5}, {"dropout": 0.5}, {"freeze_word_embeddings": False}]
)
def test_each_regulariser_reaches_the_training(trainer_for, option):
    examples = reviews(32)
    plain = train(trainer_for(examples), examples)
    assert not np.allclose(train(trainer_for(examples, **option), examples), plain, atol=1e-4)


def test_out_of_memory_splits_the_batch_and_learns_the_same(trainer_for, monkeypatch):
    monkeypatch.setattr(pretrained, "has_native_bf16", lambda: False)
    examples = reviews(40)
    roomy = train(without_dropout(trainer_for(examples)), examples)

    cramped = without_dropout(trainer_for(examples, max_tokens=8))
    fail_over(cramped.model, rows=5)
    assert train(cramped, examples) == pytest.approx(roomy, abs=1e-3)
    assert cramped.steps == 9

    fail_over(cramped.model, rows=0)
    with pytest.raises(torch.OutOfMemoryError):
        train(cramped, examples)


def test_out_of_memory_on_long_rows_leaves_batches_of_short_ones_whole(trainer_for):
    examples = replace(reviews(32), texts=[("good " * 60,)] * 16 + [("bad",)] * 16)
    trainer, shapes = trainer_for(examples), []

    def hook(module, arguments):
        if arguments[0]["input_ids"].numel() > 300:
            raise torch.OutOfMemoryError
        shapes.append(tuple(arguments[0]["input_ids"].shape))

    trainer.model.register_forward_pre_hook(hook)
    rows = TrainingSet(trainer.model.tokenise(examples.texts), examples.labels)
    for epoch in (1, 2):
        trainer.train_epoch(epoch, rows)
    assert sorted(shapes) == [(4, 62)] * 8 + [(16, 3)] * 2


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_training_under_autocast_learns_too(trainer_for, monkeypatch, dtype):
    monkeypatch.setattr("labelsieve.models.training.model.compute_dtype", lambda device: dtype)
    examples = colours(160)
    predictions = train(trainer_for(examples), examples)
    assert (predictions.argmax(axis=1) == examples.labels).mean() > 0.9


def test_a_loss_that_is_no_number_is_explained(trainer_for):
    trainer = trainer_for(reviews())
    trainer.model.head["output"].bias.data.fill_(np.inf)
    with pytest.raises(InputError, match="Lower learning_rate"):
        train(trainer, reviews())


def test_a_folder_that_holds_no_usable_model_is_explained(trainer_for, tmp_path):
    folder = tiny_encoder(tmp_path / "tiny")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        trainer_for(reviews(), folder)


def test_the_optimiser_takes_its_memory_before_the_first_batch(trainer_for):
    trainer = trainer_for(reviews(16))
    moments = [trainer.optimiser.state[weight]["exp_avg"] for weight in trainer.weights]
    train(trainer, reviews(16))
    assert moments[0] is trainer.optimiser.state[trainer.weights[0]]["exp_avg"]
    assert moments[0].any()
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_short_epoch_reports_its_loss_as_it_goes(trainer_for):
    trainer, examples, steps = trainer_for(reviews(48)), reviews(48), []
    rows = TrainingSet(trainer.model.tokenise(examples.texts), examples.labels)
    trainer.train_epoch(1, rows, lambda _: steps.append(trainer.steps))
    assert steps == [1, 2, 3]
