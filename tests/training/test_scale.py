import numpy as np

from labelsieve.labels.scale import Scale


def test_rare_ends_of_a_scale_are_kept_and_a_slip_of_the_decimal_point_is_not():
    stars = np.repeat([1.0, 4, 5, 45], [6, 594, 1400, 1])
    scale = Scale.of(stars)
    assert (scale.low, scale.high) == (1, 5)
