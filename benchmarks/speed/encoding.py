"""How near embedding comes to the speed at which this processor can multiply matrices."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

from benchmarks.data import load
from benchmarks.speed.bench import Bench, Figure
from labelsieve.models.embedding.encoder import Encoder
from labelsieve.models.embedding.onnx_backend import start_session
from labelsieve.models.embedding.onnx_format import Graph

_TEXTS = 2000
_SHAPES = ((512, 384, 1536), (1024, 1024, 1024), (2048, 2048, 2048))
Shape = tuple[int, int, int]


def measure(bench: Bench) -> Iterator[Figure]:
    folder, threads = bench.encoder, bench.runtime.threads
    texts = [text for (text,) in load(bench.data, "noisyag-med").examples.texts[:_TEXTS]]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lengths = np.array([len(each.ids) for each in tokenizer.encode_batch(texts)])
    config = json.loads((folder / "config.json").read_bytes())
    width = config["hidden_size"]
    # Two operations to a product: the projections, the feed-forward pair, and attention's two.
    per_token = 2 * width * (4 * width + 2 * config["intermediate_size"] + 2 * lengths)
    operations = config["num_hidden_layers"] * float(lengths @ per_token)

    encoder = Encoder(str(folder), bench.runtime)
    started = time.perf_counter()
    encoder.encode(texts, lambda _: None)
    seconds = time.perf_counter() - started
    yield Figure("embedding", lengths.sum() / seconds / 1000, None, "thousand tokens/s")
    for name, product in (("int8", _int8_product), ("float32", _float_product)):
        peak = max(_speed(product(shape), shape, threads) for shape in _SHAPES)
        yield Figure(f"embedding / the {name} peak", operations / seconds / 1e9, peak, "Gop/s")


def _speed(multiply: Callable[[], object], shape: Shape, threads: int) -> float:
    """The best of a few tries, with every thread multiplying on its own."""
    operations = 2 * float(np.prod(shape))
    times, speeds = threads * int(np.ceil(2e10 / operations)), []
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for _ in range(3):
            started = time.perf_counter()
            for _ in pool.map(lambda _: multiply() is None, range(times)):
                pass
            speeds.append(times * operations / (time.perf_counter() - started) / 1e9)
    return max(speeds)


def _float_product(shape: Shape) -> Callable[[], object]:
    left, right = np.ones(shape[:2], np.float32), np.ones(shape[1:], np.float32)
    return lambda: left @ right


def _int8_product(shape: Shape) -> Callable[[], object]:
    graph = Graph()
    product = graph.node("MatMulInteger", ["left", graph.constant(np.ones(shape[1:], np.int8))])
    session = start_session(graph.model({"left": np.uint8}, {product: np.int32}))
    left = np.ones(shape[:2], np.uint8)
    return lambda: session.run(None, {"left": left})
