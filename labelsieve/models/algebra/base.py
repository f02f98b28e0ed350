"""The operations that the detector needs of a linear algebra library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Ints

Array = Any
"""What `put` gives, a numpy array or a tensor. Operators, indexing and sums work alike on both."""
Piece = TypeVar("Piece")
Result = TypeVar("Result")

_MOST_THREADS = 8
"""Each holds a piece's arrays, and more of them would mostly wait for the interpreter."""


class Algebra(ABC):
    """Computes in single precision."""

    def __init__(self, threads: int) -> None:
        self._threads = min(threads, _MOST_THREADS)

    def each(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
        """Works on the pieces side by side. BLAS must be held to one thread meanwhile.

        That is quicker than sharing out each product, and gives the same on any number of threads.
        """
        with ThreadPoolExecutor(self._threads) as threads:
            return list(threads.map(work, pieces))

    @abstractmethod
    def put(self, array: NDArray[Any]) -> Array: ...

    @abstractmethod
    def get(self, array: Array) -> NDArray[np.float32]: ...

    @abstractmethod
    def exp(self, array: Array) -> Array: ...

    @abstractmethod
    def factor(self, gram: Array, ridge: float) -> Array:
        """The lower Cholesky factor of `gram` + `ridge` × I. It may overwrite `gram`."""

    @abstractmethod
    def solve(self, root: Array, columns: Array) -> Array:
        """Solves for the matrix that `root` is the factor of."""

    @abstractmethod
    def whitener(self, gram: Array, ridge: float) -> Array:
        """The factor's inverse, transposed. In double precision, as `gram` is nearly singular."""

    @abstractmethod
    def largest(self, rows: Array, count: int) -> Ints:
        """Where each row's few largest entries are, largest first. It may overwrite `rows`."""
