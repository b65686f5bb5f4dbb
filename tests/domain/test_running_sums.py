import numpy as np
import pytest

from bokgi.domain.estimates import estimate, estimate_difference
from bokgi.domain.running_sums import RunningSums


def in_pieces(series, overlap, cuts):
    running = RunningSums.empty(("sums", "other_sums"), ("counts", "other_counts"), overlap)
    for piece in np.split(np.arange(len(series["sums"])), cuts):
        running = running.extended({name: values[piece] for name, values in series.items()})
    return running


def group(random, sessions):
    counts = random.integers(1, 40, sessions) * (random.random(sessions) < random.choice([0, 0.02, 0.3, 1]))
    return counts * random.normal(0.3, 0.2, sessions), counts.astype(float)


@pytest.mark.parametrize("seed", range(60))
def test_a_record_added_up_in_pieces_has_the_estimates_of_all_its_sessions(seed):
    random = np.random.default_rng(seed)
    sessions = random.choice([3, 50, 400, 1500])
    overlap = int(random.choice([1, 5, 20]))
    first, second = group(random, sessions), group(random, sessions)
    series = dict(zip(("sums", "counts", "other_sums", "other_counts"), (*first, *second), strict=True))
    running = in_pieces(series, overlap, np.sort(random.integers(0, sessions, 12)))

    assert running.estimate("sums", "counts") == estimate(*first, overlap)
    assert running.estimate("sums", "counts", share=True) == estimate(*first, overlap, share=True)
    difference = running.estimate_difference(("sums", "counts"), ("other_sums", "other_counts"))
    assert difference == estimate_difference(first, second, overlap)


@pytest.mark.parametrize("seed", range(10))
def test_values_that_never_vary_have_no_interval_although_their_products_are_rounded(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 300, 5000).astype(float)
    noisy = counts * random.normal(0.3, 0.2, 5000)
    series = {"sums": counts * 0.0123, "counts": counts, "other_sums": noisy, "other_counts": counts}
    running = in_pieces(series, 20, [700])

    flat = running.estimate("sums", "counts")
    assert (flat.mean, flat.low) == (0.0123, None)
    same = running.estimate_difference(("other_sums", "counts"), ("other_sums", "other_counts"))
    assert (same.mean, same.low) == (0, None)
