"""Rows for the checks, with bags of words in place of an encoder."""

from zlib import crc32

import numpy as np

from labelsieve.checks.rows import Rows
from labelsieve.models.algebra.numpy_algebra import NumpyAlgebra
from labelsieve.models.embedding import unit
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples


def rows_of(examples, *, encoder=False, predictions=None):
    bags = np.zeros((len(examples), 64), np.float32)
    for row, texts in enumerate(examples.texts if encoder else ()):
        np.add.at(bags[row], [crc32(word.encode()) % 64 for word in " ".join(texts).split()], 1)
    vectors = unit(bags).__getitem__ if encoder else None
    return Rows(examples, vectors, vectors, predictions, NumpyAlgebra(1), Reporter())


def examples_of(texts, labels=None, **rest):
    texts = [(text,) if isinstance(text, str) else text for text in texts]
    labels = np.zeros(len(texts)) if labels is None else np.array(labels, float)
    return Examples("class", texts, labels, ("a", "b", "c"), **rest)
