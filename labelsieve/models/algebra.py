"""The detector's dense linear algebra: with LAPACK here, or with torch on a GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular

from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Ints

Array = Any
"""What `put` gives, a numpy array or a tensor. Operators, indexing and sums work alike on both."""


def algebra_for(runtime: Runtime) -> "Algebra":
    if resolve_device(runtime) == "cpu":
        return Algebra()
    from labelsieve.models.torch_algebra import TorchAlgebra

    return TorchAlgebra("cuda")


class Algebra:
    """Computes in single precision."""

    def put(self, array: NDArray[Any]) -> Array:
        return array

    def get(self, array: Array) -> NDArray[np.float32]:
        return np.asarray(array)

    def exp(self, array: Array) -> Array:
        return np.exp(array)

    def factor(self, gram: Array, ridge: float, *, exactly: bool = False) -> Array:
        """The lower Cholesky factor of `gram` + `ridge` × I. It may overwrite `gram`.

        A matrix that is nearly singular must be factored `exactly`, in double precision.
        """
        # The matrix is symmetric, and its transpose is in the order that LAPACK need not copy.
        gram = gram.astype(np.float64) if exactly else gram.T
        gram[np.diag_indices_from(gram)] += ridge
        root = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        return root.astype(np.float32, copy=False)

    def solve(self, root: Array, columns: Array) -> Array:
        """Solves for the matrix that `root` is the factor of."""
        return cho_solve((root, True), columns, check_finite=False)

    def whiten(self, root: Array, rows: Array) -> Array:
        """Solves for `root` itself, row by row. It may overwrite `rows`."""
        return solve_triangular(root, rows.T, lower=True, check_finite=False, overwrite_b=True).T

    def largest(self, rows: Array, count: int) -> Ints:
        """Where each row's few largest entries are, largest first. It may overwrite `rows`."""
        places = np.empty((len(rows), count), np.int64)
        for place in places.T:
            place[:] = rows.argmax(axis=1)
            rows[np.arange(len(rows)), place] = -np.inf
        return places
