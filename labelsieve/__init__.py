"""Finds the wrong labels in a text dataset, repairs them, and shows whether that helped.

The public names are those below, the classes in `labelsieve.errors`, and the objects they return.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labelsieve.client import Client
    from labelsieve.library.cleaning import Result, clean
    from labelsieve.library.model import Model, load_model

__version__ = "0.1.0"
__all__ = ["Client", "Model", "Result", "clean", "load_model"]

# Imported on use, so that every command and every job's process starts quickly.
_HOMES = {
    "Client": "client",
    "Model": "library.model",
    "Result": "library.cleaning",
    "clean": "library.cleaning",
    "load_model": "library.model",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'labelsieve' has no attribute {name!r}")
    return getattr(import_module(f"labelsieve.{_HOMES[name]}"), name)
