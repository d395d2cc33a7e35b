import numpy as np
import pytest

from robustcmp.stats.samples import SampleBatch
from robustcmp.stats.shape import Samples, find_tail

DISTANCE = 0.044


def run(share=0.0, factor=1.0, *, time=100.0, size=600, seed=0):
    values = np.random.default_rng(seed).normal(time, time / 500, size)
    values[: round(share * size)] *= factor
    values.sort()
    return Samples(values, SampleBatch([values]).interquartile_means()[0])


@pytest.mark.parametrize("time", [100, 130])
@pytest.mark.parametrize(("share", "factor"), [(0.04, 10), (0.15, 1.3), (0.2, 0.8)])
def test_a_tail_has_the_share_and_size_of_its_samples(share, factor, time):
    tailed, plain = [run(share, factor, time=time, seed=1)], [run()]
    tail = find_tail(tailed, plain, DISTANCE)
    assert (tail.is_first, tail.is_slow, tail.other_share) == (True, factor > 1, 0)
    assert (tail.share, tail.time) == pytest.approx((share, factor * time), rel=0.01)
    assert find_tail(plain, tailed, DISTANCE) == pytest.approx(tail._replace(is_first=False))


def test_the_side_with_more_slow_samples_has_the_tail_though_its_centre_moved():
    tail = find_tail([run(0.2, 2.4)], [run(0.49, 2.4, seed=1)], DISTANCE)
    assert (tail.is_first, tail.is_slow) == (False, True)
    assert (tail.share, tail.other_share) == pytest.approx((0.49, 0.2), abs=0.02)


@pytest.mark.parametrize(
    "other",
    [run(0.15, 1.3, time=150), run(0.16, 1.32), run(0.15, 1.3, size=40)],
    ids=["scaled", "nudged", "fewer"],
)
def test_one_shape_on_both_sides_is_no_tail(other):
    assert find_tail([run(0.15, 1.3, seed=1)], [other], DISTANCE) is None


def test_strays_and_a_handful_of_samples_are_no_tail():
    assert find_tail([run(0.02, 5)], [run()], DISTANCE) is None
    assert find_tail([run(0.4, 2, size=5)], [run(size=5)], DISTANCE) is None


def test_a_tail_must_be_in_most_runs():
    plain = [run(seed=seed) for seed in range(5)]
    assert find_tail([run(0.24, 2), *plain[1:]], plain, DISTANCE) is None
    assert find_tail([*(run(0.24, 2, seed=s) for s in range(4)), run()], plain, DISTANCE).is_first
