"""The forecast against what seeded tests then do in the live engine."""

import numpy as np
import pytest

from tests.support.forecasts import record_forecasts

DESIGN = {"question": {"type": "beats_control", "control": "a"}, "arms": ["a", "b"]}
MAX_SIZE, BATCH_COUNT = 100_000, 10
BATCH_SIZE = MAX_SIZE // BATCH_COUNT

pytestmark = pytest.mark.parametrize("assigned_by", ["service", "caller"])


def record_limited_runs(assigned_by, rates, run_count):
    design = DESIGN | {"assigned_by": assigned_by, "stopping": {"max_observations": MAX_SIZE}}
    return [
        record_forecasts(design, rates, BATCH_SIZE, BATCH_COUNT, seed) for seed in range(run_count)
    ]


def test_flagged_tests_with_a_real_effect_seldom_decide(assigned_by):
    runs = record_limited_runs(assigned_by, [0.05, 0.054], 60)
    flagged = [run.has_verdict for run in runs if run.first_flagged_size < np.inf]
    assert len(flagged) >= 15
    assert np.mean(flagged) <= 0.1


def test_tests_with_no_effect_are_flagged_well_before_the_maximum(assigned_by):
    runs = record_limited_runs(assigned_by, [0.05, 0.05], 15)
    assert np.median([run.first_flagged_size for run in runs]) <= 0.7 * MAX_SIZE


def test_the_estimate_is_about_the_median(assigned_by):
    design = DESIGN | {"assigned_by": assigned_by}
    runs = [record_forecasts(design, [0.05, 0.055], BATCH_SIZE, 50, seed, 2) for seed in range(100)]
    assert all(run.first_flagged_size == np.inf for run in runs)
    size = 2 * BATCH_SIZE
    is_too_high = [run.compute_forecast_ratio(size) > 1 for run in runs if run.size > size]
    # Three standard errors.
    assert np.mean(is_too_high) == pytest.approx(0.5, abs=0.15)
