"""Seeded simulations: the 99% interval holds the true change, whatever the samples' shape."""

import numpy as np
import pytest

from robustcmp import compare_samples

TRIALS = 300
TIME = 500e-6
SHAPES = {
    "skewed": lambda rng, size: 1 + rng.exponential(0.05, size),
    "bimodal": lambda rng, size: rng.normal(1, 0.005, size) + 0.1 * (rng.random(size) < 0.4),
    "drifting": lambda rng, size: rng.normal(0, 0.001, size).cumsum() + rng.normal(1, 0.003, size),
}


def coverage(draw, change, **options):
    rng = np.random.default_rng(0)
    rows = [compare_samples(draw(rng, 1), draw(rng, 1 + change), **options) for _ in range(TRIALS)]
    return np.mean([row.change_low <= change <= row.change_high for row in rows])


@pytest.mark.parametrize("size", [12, 400])
@pytest.mark.parametrize("shape", SHAPES)
def test_one_run_a_side(shape, size):
    def draw(rng, scale):
        return TIME * scale * rng.normal(1, 0.002) * SHAPES[shape](rng, size)

    assert coverage(draw, 0.05) >= 0.97


@pytest.mark.parametrize("time", [4.3e-6, 20e-6])
def test_a_coarse_timer(time):
    def draw(rng, scale):  # a kernel starts anywhere within a step, so it spans one of two counts
        true = time * scale + rng.normal(0, 0.06e-6)
        return 1.024e-6 * np.floor(true / 1.024e-6 + rng.random(400))

    assert coverage(draw, 0.05) >= 0.95


@pytest.mark.parametrize(("runs", "least"), [(2, 0.93), (3, 0.96), (5, 0.97)])
def test_repeated_runs_reveal_noise_that_one_run_hides(runs, least):
    def draw(rng, scale):  # ten times the noise that the samples hint at
        levels = TIME * scale * np.exp(rng.normal(0, 0.025, (runs, 1)))
        return levels * rng.normal(1, 0.001, (runs, 100))

    assert coverage(draw, 0.05) >= least


def test_the_interval_is_not_needlessly_wide():
    def draw(rng, scale):
        return TIME * scale * np.exp(rng.normal(0, 0.025, (8, 1))) * rng.normal(1, 0.001, (8, 50))

    assert 0.72 <= coverage(draw, 0.05, confidence=0.8) <= 0.88
