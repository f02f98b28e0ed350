"""`Algebra` on a torch device."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from labelsieve.arrays import Ints
from labelsieve.models.algebra.base import Algebra, Array, Piece, Result

_ROOM_BYTES = 2 << 30
"""Several times what the features of a full sample and their factors take."""


def gpu_has_room() -> bool:
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0] >= _ROOM_BYTES


class TorchAlgebra(Algebra):
    def __init__(self, threads: int, device: str) -> None:
        super().__init__(threads)
        # torch loads its CUDA solvers on first use, which must not be from two threads at once.
        torch.linalg.cholesky(torch.eye(1, device=device))
        self._device = torch.device(device)

    def each(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
        """Out of memory, it works on one piece at a time from then on."""
        pieces = list(pieces)
        if self._threads > 1:
            try:
                return super().each(work, pieces)
            except torch.OutOfMemoryError:
                self._threads = 1
        return super().each(work, pieces)

    def put(self, array: NDArray[Any]) -> Array:
        return torch.from_numpy(array).to(self._device)

    def get(self, array: Array) -> NDArray[np.float32]:
        return np.asarray(array.cpu().numpy())

    def exp(self, array: Array) -> Array:
        return array.exp()

    def factor(self, gram: Array, ridge: float) -> Array:
        gram.diagonal().add_(ridge)
        return torch.linalg.cholesky(gram)

    def solve(self, root: Array, columns: Array) -> Array:
        return torch.cholesky_solve(columns, root)

    def whitener(self, gram: Array, ridge: float) -> Array:
        root = self.factor(gram.double(), ridge)
        identity = torch.eye(len(root), dtype=root.dtype, device=self._device)
        return torch.linalg.solve_triangular(root, identity, upper=False).T.float()

    def largest(self, rows: Array, count: int) -> Ints:
        return np.asarray(rows.topk(count, dim=1).indices.cpu().numpy())
