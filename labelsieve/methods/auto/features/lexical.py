"""Words and character n-grams as hashed TF-IDF: what the encoder blurs or cannot read."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.parameters import PARAMETERS

_BUCKETS = PARAMETERS.features.hash_buckets
_ACCENT = re.compile("[\u0300-\u036f]")
# Thai, Lao, Khmer, kana and Han put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_MIX = 1_000_003


def split_words(texts: Sequence[str]) -> list[list[str]]:
    return [_WORD.findall(_plain(text[: PARAMETERS.features.max_characters])) for text in texts]


def readable_words(text: str) -> list[str]:
    """Without punctuation, and with their accents, so that a person can find them in the text."""
    words = _WORD.findall(text[: PARAMETERS.features.max_characters].lower())
    return [word for word in words if word[0].isalnum()]


def word_grams(words: list[list[str]], longest: int) -> csr_array:
    """Counts runs of up to `longest` words. Pairs also tell how a text begins and ends."""
    every = chain.from_iterable(("", *text, "") for text in words)
    codes = np.fromiter(map(crc32, map(str.encode, every)), np.int64)
    return _count(codes, [len(text) + 2 for text in words], range(1, longest + 1))


def character_grams(words: list[list[str]], size: int) -> csr_array:
    texts = [f" {' '.join(text)} " for text in words]
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.int64)
    return _count(codes, [len(text) for text in texts], range(size, size + 1))


def rarity(counts: csr_array) -> Matrix:
    """The inverse document frequency of each bucket."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.asarray(np.log((counts.shape[0] + 2) / (documents + 1)), np.float32)


def weigh(counts: csr_array, weights: Matrix) -> csr_array:
    """TF-IDF rows of unit length."""
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * weights[counts.indices]
    lengths = np.sqrt(weighted.power(2).sum(axis=1)).clip(1e-9)
    weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
    return weighted


def _plain(text: str) -> str:
    text = text.lower()
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))


def _count(codes: Ints, lengths: list[int], sizes: range) -> csr_array:
    """Counts the n-grams of `codes`, which holds all texts end to end."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    cells, grams = [], codes
    for size in range(1, sizes.stop):
        if size > 1:
            grams = (grams[:-1] * _MIX + codes[size - 1 :]) % (1 << 31)
        if size in sizes:
            within = owner[: len(grams)] == owner[size - 1 :]
            cells.append((owner[size - 1 :] * _BUCKETS + grams % (_BUCKETS - 5))[within])
    found, counts = np.unique(np.concatenate(cells), return_counts=True)
    starts = np.searchsorted(found, np.arange(len(lengths) + 1) * _BUCKETS)
    parts = (
        counts.astype(np.float32),
        (found % _BUCKETS).astype(np.int32),
        starts.astype(np.int32),
    )
    return csr_array(parts, shape=(len(lengths), _BUCKETS))
