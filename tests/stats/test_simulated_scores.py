"""The simulator's scores, against a recount of each outcome under the allocation that drew it."""

import numpy as np
import pytest
from scipy import stats

from murphy.simulation.outcomes import DiscreteOutcomes
from murphy.simulation.runs import Batch
from murphy.stats.sufficient_stats import SufficientStats
from tests.support.simulation import create_procedure, simulate_runs

RATINGS = DiscreteOutcomes(np.array([1.0, 2.0, 3.0]), np.array([[0.5, 0.3, 0.2], [0.3, 0.3, 0.4]]))
CLICKS = DiscreteOutcomes(np.array([0.0, 1.0]), np.array([[0.7, 0.3], [0.5, 0.5]]))
DISTRIBUTIONS = {
    "clicks": (CLICKS, {"family": "bernoulli"}),
    "ratings": (RATINGS, {"family": "bounded", "low": 1, "high": 3}),
}


def create_best_arm(outcome, **fields):
    return create_procedure({"type": "best_arm"}, 2, outcome=outcome, **fields)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("max_delay", [0, 40])
def test_scores_match_a_recount(monkeypatch, name, max_delay):
    distribution, outcome = DISTRIBUTIONS[name]
    procedure, drawn, values = create_best_arm(outcome, delta=1e-9), [], []
    draw = procedure.sampler.draw_arms

    def record_draws(state, *rest):
        arms = draw(state, *rest)
        parameters = {
            field: array.copy() for field, array in procedure.sampler.get_parameters(state).items()
        }
        drawn.extend((parameters, arm) for arm in arms[0])
        return arms

    def record_outcomes(arms, uniforms):
        values.extend(distribution.compute_outcomes(arms, uniforms))
        return distribution.compute_outcomes(arms, uniforms)

    def compute_delays(values):
        return max_delay * (values == distribution.values[0])

    monkeypatch.setattr(procedure.sampler, "draw_arms", record_draws)
    state = simulate_runs(
        procedure, record_outcomes, 1, 1, 200, compute_delays if max_delay else None, Batch(10)
    ).states[0]
    scores = np.concatenate(
        [
            procedure.rule.scorer.score_outcomes(
                parameters,
                np.array([0]),
                np.array([arm]),
                SufficientStats(*np.c_[[1, value, 0, 0]]),
            )
            for (parameters, arm), value in zip(drawn, values, strict=True)
        ]
    )
    arrived = np.arange(1, 201) + compute_delays(np.array(values)) <= 200
    assert len({parameters["version"].item() for parameters, _ in drawn}) > 3
    np.testing.assert_allclose(state["scores"][0], arrived @ scores, atol=1e-9)
    np.testing.assert_allclose(state["prefix_scores"][0], arrived.cumprod() @ scores, atol=1e-9)


def test_late_scores_stay_with_their_run_as_others_end(monkeypatch):
    def run_with_delays():
        procedure = create_best_arm({"family": "bernoulli"})
        return simulate_runs(procedure, CLICKS, 8, 1, 3000, lambda values: 50 * values, Batch(20))

    together = run_with_delays()
    monkeypatch.setattr("murphy.simulation.runs._MAX_CELLS", 2)
    alone = run_with_delays()
    assert len(set(together.counts.sum(axis=1))) > 3
    for index, state in alone.states.items():
        for name in ("scores", "prefix_scores"):
            np.testing.assert_allclose(together.states[index][name], state[name], atol=1e-9)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_batches_drawn_as_counts_end_as_those_drawn_one_by_one(name):
    distribution, outcome = DISTRIBUTIONS[name]
    counted, one_by_one = (
        simulate_runs(
            create_best_arm(outcome), outcomes, 500, 1, 10_000, batch=Batch(40)
        ).counts.sum(axis=1)
        for outcomes in (distribution, distribution.compute_outcomes)
    )
    assert (counted != one_by_one).any()
    assert stats.ttest_ind(counted, one_by_one).pvalue > 0.01
