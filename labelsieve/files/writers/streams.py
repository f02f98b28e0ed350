"""Turns text into chunks of bytes, packs them, or holds them back in a temporary file."""

import codecs
import pickle
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

_CHUNK = 1 << 16


def encoded(pieces: Iterable[str], encoding: str = "utf-8") -> Iterator[bytes]:
    """No Unicode encoding holds a lone surrogate, so one is spelt out as JSON spells it."""
    errors = "backslashreplace" if encoding.startswith("utf-") else "strict"
    encoder = codecs.getincrementalencoder(encoding)(errors)
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece)
        if size >= _CHUNK:
            yield encoder.encode("".join(batch))
            batch, size = [], 0
    yield encoder.encode("".join(batch), final=True)


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    yield from filter(None, map(packer.compress, chunks))
    yield packer.flush()


def spooled(write: Callable[[IO[bytes]], object]) -> Iterator[bytes]:
    """Runs `write` to its end now, so that it cannot fail halfway through a download."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            while chunk := file.read(_CHUNK):
                yield chunk

    started = chunks()
    next(started)
    return started


def without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class BatchSpool:
    """Keeps batches on disk, for a writer that must see every row before it writes the first."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def add(self, batch: object) -> None:
        pickle.dump(batch, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        # The file has no name, and holds only what `add` wrote.
        return (pickle.load(self._file) for _ in range(self._count))
