"""How a verdict's model turns its fit into sets of classes."""

import numpy as np
import pytest

from labelsieve.labels import LabelSets, kind_of


@pytest.mark.parametrize(("empty", "predicted"), [(0, ("a",)), (1, ("a",)), (50, ())])
def test_one_row_with_no_class_does_not_empty_the_predictions(empty, predicted):
    kind = kind_of("multilabel", ("a", "b"), LabelSets())
    taught = np.array([kind.number(()) if n < empty else kind.number(("b",)) for n in range(100)])
    (number,) = kind.from_targets(np.array([[0.4, 0.1]], np.float32), taught)
    assert kind.label(number) == predicted
