import numpy as np

from labelsieve.checks.neighbours import find_neighbours
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.models.algebra.numpy_algebra import NumpyAlgebra
from labelsieve.models.embedding import unit
from tests.auto.helpers import Heard, topics
from tests.checks.helpers import examples_of, rows_of


def test_every_row_of_a_large_dataset_finds_its_twin():
    half = 8500
    assert half > PARAMETERS.max_rows_searched_in_full
    random = np.random.default_rng(0)
    points = np.tile(random.normal(size=(half, 16)), (2, 1)) + random.normal(
        0, 0.02, (2 * half, 16)
    )
    vectors, rows = unit(points.astype(np.float32)), np.arange(2 * half)

    found = find_neighbours(vectors.__getitem__, rows, rows, 3, NumpyAlgebra(2))

    assert (found.rows[:, 0] == np.roll(rows, half)).all()
    exact = np.einsum("rw,rnw->rn", vectors, vectors[found.rows])
    np.testing.assert_allclose(found.likeness, exact, atol=0.01)


def test_sorting_rows_into_cells_reports_progress():
    heard = Heard()
    rows = np.arange(PARAMETERS.max_rows_searched_in_full + 1)
    vectors = unit(np.random.default_rng(0).normal(size=(len(rows), 4)).astype(np.float32))

    find_neighbours(vectors.__getitem__, rows[:1], rows, 3, NumpyAlgebra(1), heard)

    shares = heard.stages["grouping similar rows"]
    assert len(shares) > 5
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_copies_do_not_crowd_out_other_neighbours():
    texts = [*topics().texts[:1] * 100, *topics().texts[1:]]
    nearest = rows_of(examples_of(texts), encoder=True).neighbours.rows
    assert (nearest[:100] < 100).sum(axis=1).max() == PARAMETERS.max_indexed_copies
    assert (nearest != np.arange(len(texts))[:, None]).all()
