"""`Algebra` with numpy and LAPACK."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from labelsieve.arrays import Ints
from labelsieve.models.algebra.base import Algebra, Array


class NumpyAlgebra(Algebra):
    def put(self, array: NDArray[Any]) -> Array:
        return array

    def get(self, array: Array) -> NDArray[np.float32]:
        return np.asarray(array)

    def exp(self, array: Array) -> Array:
        return np.exp(array)

    def factor(self, gram: Array, ridge: float) -> Array:
        gram[np.diag_indices_from(gram)] += ridge
        # The matrix is symmetric, and its transpose is in the order that LAPACK need not copy.
        return cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(self, root: Array, columns: Array) -> Array:
        return cho_solve((root, True), columns, check_finite=False)

    def whitener(self, gram: Array, ridge: float) -> Array:
        root = self.factor(gram.astype(np.float64), ridge)
        return dtrtri(root, lower=True, overwrite_c=True)[0].T.astype(np.float32)

    def largest(self, rows: Array, count: int) -> Ints:
        places = np.empty((len(rows), count), np.int64)
        for place in places.T:
            place[:] = rows.argmax(axis=1)
            rows[np.arange(len(rows)), place] = -np.inf
        return places
