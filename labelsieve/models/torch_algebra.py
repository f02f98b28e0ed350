"""Where `benchmarks/gpu.py` imports `TorchAlgebra` from."""

from labelsieve.models.algebra.torch_algebra import TorchAlgebra

__all__ = ["TorchAlgebra"]
