"""Texts as runs of characters, in arrays."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Ints

Hashes = NDArray[np.uint32]

_CHARACTERS_AT_ONCE = 1 << 18
_MIX = np.uint32(0x9E3779B1)
_PUNCTUATION = re.compile(r"[\s.,;:!?\"“”„«»…¿¡。、]+")
# Thai, Lao, Khmer, kana and Han put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\s{_UNSPACED}]+|\S")
_APOSTROPHE = re.compile("['’‘`]")


def plain(text: str) -> str:
    """Without case, spacing and the punctuation of prose. Emoji, signs and operators stay."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _PUNCTUATION.sub(" ", _APOSTROPHE.sub("", folded)).strip() or folded.strip()


def split_words(text: str) -> list[str]:
    return text.split() if text.isascii() else _WORD.findall(text)


def grams(texts: Sequence[str], size: int) -> tuple[Hashes, Ints]:
    """A hash of the `size` characters from each place in each text, and where each text begins.

    Spaces stand for what lies past a text's end, so even an empty text has one hash.
    """
    lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    gap = " " * size
    codes = np.frombuffer(f"{gap.join(texts)}{gap}".encode("utf-32-le"), np.uint32)
    hashes = np.zeros(len(codes) - size + 1, np.uint32)
    for offset in range(size):
        hashes = (hashes ^ (hashes >> 15) ^ codes[offset : offset + len(hashes)]) * _MIX
    skipped = np.repeat(np.arange(len(texts)) * (size - 1), lengths)
    return hashes[np.arange(len(skipped)) + skipped], lengths.cumsum() - lengths


def chunks(texts: Sequence[str]) -> Iterator[slice]:
    """Parts of about equal length, which bound the memory that `grams` takes."""
    parts = np.cumsum([len(text) + 1 for text in texts]) // _CHARACTERS_AT_ONCE
    starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(texts)])
