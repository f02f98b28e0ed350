"""An encoder with a head: what is trained, saved, and used to label texts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel

from labelsieve.arrays import Floats
from labelsieve.errors import InputError
from labelsieve.models.hub import CONFIG_FILES, TOKENIZER_FILES, fetch_model
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.batches import Tokens, prediction_batches, tokenise
from labelsieve.models.training.card import Card
from labelsieve.models.training.heads import ClsHead, HConvHead
from labelsieve.models.training.pretrained import (
    compute_dtype,
    load_pretrained,
    load_tokenizer,
    prepare_device,
)
from labelsieve.schemas.examples import Texts

Advance = Callable[[float], None]
"""Is told the fraction of a piece of work that is done."""

_HEAD_FILE = "head.safetensors"
_TOKEN_BUDGETS = {"cpu": 2048, "cuda": 65536}
_BERT_LIKE = ("bert", "roberta", "xlm-roberta")
"""Built from the same parts, which allows two shortcuts. Other encoders run as they are."""


def ignore(fraction: float) -> None:
    """The `Advance` of work that nobody watches."""


class TextModel(nn.Module):
    def __init__(self, folder: Path, card: Card, device: torch.device) -> None:
        """The encoder in `folder`, under a head that is not yet trained."""
        super().__init__()
        self.card = card
        self.objective = card.objective
        self.device = device
        self.dtype = compute_dtype(device)
        self.encoder, self.tokenizer = _load_encoder(folder, card.encoder)
        if card.head == "cls" and self.encoder.config.model_type in _BERT_LIKE:
            # Past the last attention only the first token matters: an eighth of MiniLM's work.
            self.encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(_first_token)
        config = self.encoder.config
        width: int = config.hidden_size
        self.narrow = width <= 512
        """Like MiniLM, and unlike BERT-base."""
        large = not self.narrow and config.num_hidden_layers >= 12
        self.trains_top_third: bool = card.head == "hconv" and (large or card.version == 1)
        """The paper trains 4 of BERT-base's 12 layers. A smaller encoder has too little there to
        learn with: under either head, MiniLM's top third alone loses 0.1 of Pearson's r."""
        features = ClsHead(width) if card.head == "cls" else HConvHead(width, card.version)
        output = nn.Linear(features.width, self.objective.outputs)
        self.head = nn.ModuleDict({"features": features, "output": output})
        self.dropout = nn.Dropout(0.0)
        # RoBERTa and its kin keep the first two positions for padding.
        positions = getattr(self.encoder.config, "max_position_embeddings", np.inf) - 2
        self.max_tokens = int(min(card.max_tokens, self.tokenizer.model_max_length, positions))
        self.to(device)

    @classmethod
    def start(cls, card: Card, runtime: Runtime, folder: Path | None = None) -> Self:
        """A model to train, on the encoder that `card` names or else the one in `folder`."""
        folder = folder or fetch_model(card.encoder, runtime)
        torch.manual_seed(runtime.seed)
        return cls(folder, card, prepare_device(runtime))

    @classmethod
    def load(cls, folder: Path | str, device: torch.device | str = "cpu") -> Self:
        """Reads what `save` wrote."""
        model = cls(Path(folder), Card.read(Path(folder)), torch.device(device))
        model.load_head(Path(folder))
        return model

    def load_head(self, folder: Path) -> None:
        self.head.load_state_dict(load_file(folder / _HEAD_FILE))

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / _HEAD_FILE)
        self.card.write(folder)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        """Logits, or one column of standardised scores."""
        mask = inputs["attention_mask"]
        config = self.encoder.config
        if config.model_type in (*_BERT_LIKE, "distilbert", "mpnet"):
            # transformers reads a two-dimensional mask back from the GPU to see if it is needed.
            whole = mask[:, None, None, :]
            if config._attn_implementation != "sdpa":  # It is added to the scores.
                whole = ~whole * -1e4
            inputs = inputs | {"attention_mask": whole}
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            features = self.head["features"](self.encoder(**inputs).last_hidden_state, mask)
        outputs: Tensor = self.head["output"](self.dropout(features.float()))
        return outputs

    def tokenise(self, texts: Texts, advance: Advance = ignore) -> Tokens:
        return tokenise(self.tokenizer, texts, self.max_tokens, advance)

    def predict(self, texts: Texts | Tokens, advance: Advance = ignore) -> Floats:
        """A probability for each of `card.classes`, or one column of scores in label units."""
        if not len(texts):
            return np.empty((0, self.objective.outputs))
        tokens = texts if isinstance(texts, Tokens) else self.tokenise(texts)
        budget = _TOKEN_BUDGETS[self.device.type]
        while True:
            try:
                return self.interpret(self._outputs(tokens, budget, advance))
            except torch.OutOfMemoryError:
                if budget <= self.max_tokens:
                    raise
                budget //= 2

    def interpret(self, outputs: Tensor) -> Floats:
        """Turns what `forward` gives into what `predict` gives."""
        return self.objective.predictions(outputs.cpu().double())

    @torch.inference_mode()
    def _outputs(self, tokens: Tokens, budget: int, advance: Advance) -> Tensor:
        self.eval()
        batches = prediction_batches(tokens.lengths, budget)
        outputs = []
        for done, rows in enumerate(batches, 1):
            outputs.append(self(tokens.padded(rows, self.device)))
            advance(done / len(batches))
        return torch.cat(outputs).cpu()[np.argsort(np.concatenate(batches))]


def _first_token(module: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each[:, :1] for each in states)


def can_fine_tune(name: str, runtime: Runtime) -> bool:
    """Whether `TextModel` takes an encoder that can embed. It reads no weights."""
    folder = fetch_model(name, runtime, CONFIG_FILES + TOKENIZER_FILES)
    try:
        return load_tokenizer(folder, name).cls_token is not None
    except InputError:
        return False


def _load_encoder(folder: Path, name: str) -> tuple[Any, Any]:
    encoder, tokenizer = load_pretrained(AutoModel, folder, name)
    if encoder.config.is_encoder_decoder or tokenizer.cls_token is None:
        raise InputError(
            "unsupported_model",
            f"The model {name!r} is not a text encoder with a CLS token, which fine-tuning needs. "
            "Choose one such as BERT or RoBERTa.",
        )
    if encoder.config.model_type in (*_BERT_LIKE, "mpnet"):
        encoder.pooler = None  # The heads have their own.
    return encoder, tokenizer
