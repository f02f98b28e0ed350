"""Runs any encoder with torch: on a GPU, or where the ONNX graph does not fit the model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from labelsieve.models.training.pretrained import load_pretrained
from labelsieve.schemas.examples import Ints


class TorchBackend:
    batches_at_once = 1

    def __init__(self, folder: Path, device: str, first_token: bool, threads: int) -> None:
        torch.set_num_threads(threads)
        model, _ = load_pretrained(AutoModel, folder, folder.name)
        self._model = model.to(device).eval()
        self._device = torch.device(device)
        self._on_gpu = self._device.type == "cuda"
        self._first_token = first_token
        self.width: int = model.config.hidden_size
        self.batch_tokens = 65_536 if self._on_gpu else 2048

    def pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        try:
            return self._pool(windows)
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise
        half = len(windows) // 2
        return np.concatenate([self.pool(windows[:half]), self.pool(windows[half:])])

    @torch.inference_mode()
    def _pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        lengths = np.array([len(window) for window in windows])
        real = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(real.shape, self._model.config.pad_token_id or 0)
        padded[real] = np.concatenate(windows)
        ids, mask = (torch.from_numpy(array).to(self._device) for array in (padded, real))
        with torch.autocast(self._device.type, enabled=self._on_gpu):
            output = self._model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        layers = output.hidden_states
        states = torch.stack([layers[(len(layers) - 1) // 2], output.last_hidden_state], dim=1)
        shares = mask / mask.sum(dim=1, keepdim=True)
        pooled = torch.einsum("bltw,bt->blw", states.float(), shares)
        if self._first_token:
            pooled[:, 1] = states[:, 1, 0]
        return np.asarray(pooled.cpu().numpy())
