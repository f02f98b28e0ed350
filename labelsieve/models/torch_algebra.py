"""`Algebra` on a torch device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from labelsieve.models.algebra import Algebra, Array
from labelsieve.schemas.examples import Ints


class TorchAlgebra(Algebra):
    def __init__(self, device: str) -> None:
        self._device = torch.device(device)

    def put(self, array: NDArray[Any]) -> Array:
        return torch.from_numpy(array).to(self._device)

    def get(self, array: Array) -> NDArray[np.float32]:
        return np.asarray(array.cpu().numpy())

    def exp(self, array: Array) -> Array:
        return array.exp()

    def factor(self, gram: Array, ridge: float, *, exactly: bool = False) -> Array:
        gram = gram.double() if exactly else gram
        gram.diagonal().add_(ridge)
        return torch.linalg.cholesky(gram).float()

    def solve(self, root: Array, columns: Array) -> Array:
        return torch.cholesky_solve(columns, root)

    def whiten(self, root: Array, rows: Array) -> Array:
        return torch.linalg.solve_triangular(root, rows.T, upper=False).T

    def largest(self, rows: Array, count: int) -> Ints:
        return np.asarray(rows.topk(count, dim=1).indices.cpu().numpy())
