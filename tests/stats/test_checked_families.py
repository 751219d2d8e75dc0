"""Families that check their variance never exceed the declared family's evidence, and hold δ."""

import numpy as np
import pytest
from scipy.special import ndtri

from murphy.simulation.runs import Batch
from murphy.stats.arrays import SIDES
from murphy.stats.checked_families import add_checks
from murphy.stats.evidence import Mixture
from murphy.stats.families import Exponential, Gaussian, Poisson, Student
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats
from tests.support.simulation import create_procedure, simulate_runs

RUNS = 600


def summarize_values(values):
    deviations = values - values.mean(axis=-1, keepdims=True)
    n = np.full(values.shape[:-1], float(values.shape[-1]))
    return SufficientStats(n, values.sum(-1), (deviations**2).sum(-1), (deviations**3).sum(-1))


@pytest.mark.parametrize("family", [Poisson(), Exponential(), Gaussian(1.5), Student()])
@pytest.mark.parametrize("count", [1, 3, 40, 500])
def test_checked_evidence_is_a_monotone_lower_bound(family, count):
    """This is all that the declared family's proofs need."""
    generator = np.random.default_rng(count)
    values = generator.negative_binomial([[0.2], [1], [50]], [[0.1], [0.3], [0.95]], (40, 3, count))
    observed = Observations.from_stats(summarize_values(values.astype(float)))
    for side in SIDES:
        checked, declared = (
            np.array([mixture.compute_evidence_by_time(observed, g, side) for g in (1.0, 2.0, 4.0)])
            for mixture in (Mixture(add_checks(family), 2.0), Mixture(family, 2.0))
        )
        assert (checked <= declared + 1e-9).all()
        assert (side * np.diff(checked.clip(min=-1e300), axis=0) <= 1e-9).all()


def draw_lognormal(generator, uniforms):
    return 2 * np.exp(1.5 * ndtri(uniforms) - 1.5**2 / 2)


CONTRADICTIONS = {
    "overdispersed": ({"family": "poisson"}, lambda g, u: g.negative_binomial(1, 1 / 3, len(u))),
    "zero_inflated": ({"family": "poisson"}, lambda g, u: g.poisson(20, len(u)) * (u < 0.1)),
    "wrong_sigma": ({"family": "gaussian", "sigma": 1.0}, lambda g, u: 2 + 3 * ndtri(u)),
    "not_exponential": ({"family": "exponential"}, draw_lognormal),
    "heavy_tail": ({"family": "gaussian"}, draw_lognormal),
}


@pytest.mark.parametrize("name", CONTRADICTIONS)
def test_error_rate_at_the_boundary_when_the_data_contradicts_the_family(name):
    (outcome, draw), generator = CONTRADICTIONS[name], np.random.default_rng(1)
    question = {"type": "threshold", "of": "min", "threshold": 2.0}
    procedure = create_procedure(question, 1, outcome=outcome)
    results = simulate_runs(
        procedure, lambda _, u: 1.0 * draw(generator, u), RUNS, 1, 2000, batch=Batch(1, 0.1)
    )
    for verdict in (0, 1):
        assert np.mean(results.verdict == verdict) <= 0.05 + 2 * (0.05 * 0.95 / RUNS) ** 0.5
