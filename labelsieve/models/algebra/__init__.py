"""The detector's dense linear algebra: with LAPACK here, or with torch on a GPU."""

from labelsieve.models.algebra.base import Algebra, Array
from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime

__all__ = ["Algebra", "Array", "algebra_for"]


def algebra_for(runtime: Runtime) -> Algebra:
    # SciPy and torch are both slow to import, and a job needs only one of them here.
    if resolve_device(runtime) == "cpu":
        from labelsieve.models.algebra.numpy_algebra import NumpyAlgebra

        return NumpyAlgebra(runtime.threads)
    from labelsieve.models.algebra.torch_algebra import TorchAlgebra

    return TorchAlgebra(runtime.threads, "cuda")
