"""The detector's dense linear algebra: with LAPACK here, or with torch on a GPU."""

from labelsieve.models.algebra.base import Algebra, Array
from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime

__all__ = ["Algebra", "Array", "algebra_for"]


def algebra_for(runtime: Runtime) -> Algebra:
    # SciPy and torch are both slow to import, and a job needs only one of them here.
    if resolve_device(runtime) == "cuda":
        from labelsieve.models.algebra import torch_algebra

        # LAPACK gives the same in seconds, so a crowded GPU is no reason to fail.
        if torch_algebra.gpu_has_room():
            return torch_algebra.TorchAlgebra(runtime.threads, "cuda")
    from labelsieve.models.algebra.numpy_algebra import NumpyAlgebra

    return NumpyAlgebra(runtime.threads)
