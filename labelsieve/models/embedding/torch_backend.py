"""Runs any encoder with torch: on a GPU, or where the ONNX graph does not fit the model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from labelsieve.arrays import Ints
from labelsieve.models.embedding.pipeline import token_weights
from labelsieve.models.training.batches import to_device
from labelsieve.models.training.pretrained import compute_dtype, load_pretrained


class TorchBackend:
    batches_at_once = 1

    def __init__(
        self, folder: Path, device: str, pooling: str, threads: int, name: str = ""
    ) -> None:
        torch.set_num_threads(threads)
        model, _ = load_pretrained(AutoModel, folder, name or folder.name)
        self._model = model.to(device).eval()
        self._device = torch.device(device)
        self.dtype = compute_dtype(self._device)
        self._pooling = pooling
        self.width: int = model.config.hidden_size
        self.batch_tokens = self._most_tokens = 65_536 if self._device.type == "cuda" else 2048

    def pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        tokens = len(windows) * max(map(len, windows))
        if tokens <= self._most_tokens or len(windows) == 1:
            try:
                return self._finite(windows)
            except torch.OutOfMemoryError:
                if len(windows) == 1:
                    raise
                self._most_tokens = tokens // 2
        half = len(windows) // 2
        return np.concatenate([self.pool(windows[:half]), self.pool(windows[half:])])

    def _finite(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        pooled = self._pool(windows)
        if self.dtype == torch.float16 and not np.isfinite(pooled).all():
            self.dtype = torch.float32  # This model's states overflow.
            return self._pool(windows)
        return pooled

    @torch.inference_mode()
    def _pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        lengths = np.array([len(window) for window in windows])
        real = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(real.shape, getattr(self._model.config, "pad_token_id", None) or 0)
        padded[real] = np.concatenate(windows)
        ids, mask = (to_device(array, self._device) for array in (padded, real))
        with torch.autocast(self._device.type, self.dtype, enabled=self.dtype != torch.float32):
            output = self._model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        layers = output.hidden_states
        middle, last = layers[(len(layers) - 1) // 2].float(), output.last_hidden_state.float()

        def summarise(states: torch.Tensor, pooling: str) -> torch.Tensor:
            if pooling == "max":
                return states.masked_fill(~mask[:, :, None], -torch.inf).amax(dim=1)
            weights = to_device(token_weights(pooling, lengths), self._device)
            return torch.einsum("btw,bt->bw", states, weights)

        pooled = torch.stack([summarise(middle, "mean"), summarise(last, self._pooling)], dim=1)
        return np.asarray(pooled.cpu().numpy())
