"""`best_arm` and `beats_control`: each step of the proofs, then whole tests."""

import numpy as np
import pytest

from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import NONE
from murphy.stats import betting, sampling
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, compute_stats
from tests.support.simulation import create_procedure

BEST = {"type": "best_arm", "control": "0"}
BEATS = {"type": "beats_control", "control": "0"}
RATINGS = {"family": "bounded", "low": 1.0, "high": 3.0}


class Trial:
    """Runs that report totals for every arm against the current allocation."""

    def __init__(self, procedure, runs=1):
        self.procedure, self.state = procedure, procedure.create_state(runs)
        self.observed = Observations.zeros(runs, len(procedure.hypotheses.arms))
        self.verdict, self.arm = np.full((2, runs), NONE)
        self.rng = np.random.default_rng(1)

    def report_stats(self, summary):
        procedure, state = self.procedure, self.state
        is_allocated = isinstance(procedure, AllocationProcedure)
        if is_allocated:
            rows, arms = np.indices(summary.n.shape).reshape(2, -1)
            flat = SufficientStats(*(array.ravel() for array in summary))
            scores = state["scores"] + procedure.rule.scorer.score_outcomes(
                procedure.sampler.get_parameters(state), rows, arms, flat
            )
            state["scores"] = state["prefix_scores"] = scores
        self.observed = Observations.from_stats(self.observed.seen.merge_with(summary))
        verdict, arm, _ = procedure.rule.evaluate_evidence(state, self.observed)
        running = self.verdict == NONE
        self.verdict[running], self.arm[running] = verdict[running], arm[running]
        if is_allocated:
            procedure.sampler.update_allocation(state, self.observed)
        return self

    def add_successes(self, successes, n, low=0.0, step=1.0):
        s, n = np.broadcast_arrays(np.atleast_2d(successes) * 1.0, n * 1.0)
        p = s / np.maximum(n, 1)
        m2 = step**2 * s * (1 - p)
        return self.report_stats(
            SufficientStats(n, n * low + step * s, m2, step * m2 * (1 - 2 * p))
        )

    def add_visitors(self, visitors, rates, **values):
        even = np.full(self.observed.open.shape, 1 / len(rates))
        n = self.rng.multinomial(visitors, self.state.get("probabilities", even))
        return self.add_successes(self.rng.binomial(n, rates), n, **values)

    def get_arm_details(self):
        return self.procedure.rule.build_details(self.state, self.observed)["arms"]


def compute_expected_factors(procedure, parameters, high_probabilities):
    """E[1 + λz] for each block's contrasts and bets, by listing every arm and outcome."""
    arms = len(procedure.hypotheses.arms)
    copies = {name: array.repeat(2 * arms, axis=0) for name, array in parameters.items()}
    values = np.tile([procedure.hypotheses.family.low, procedure.hypotheses.family.high], arms)
    rows = np.arange(2 * arms)
    scores = procedure.rule.scorer.score_outcomes(
        copies, rows, rows // 2, SufficientStats(np.ones(2 * arms), values, 0 * values)
    )
    probabilities = np.column_stack([1 - high_probabilities, high_probabilities])
    expected = (parameters["probabilities"].T * probabilities).ravel() @ np.exp(scores)
    widths = [block.size * len(block.bets.weights) for block in procedure.rule.scorer.blocks]
    parts = np.split(expected, np.cumsum(widths))
    return [
        part.reshape(block.size, -1)
        for part, block in zip(parts, procedure.rule.scorer.blocks[:2], strict=False)
    ]


def generate_allocations(procedure, rng):
    """The initial allocation, then unbalanced ones with inaccurate centres."""
    parameters, arms = (
        procedure.sampler.get_parameters(procedure.create_state(1)),
        len(procedure.hypotheses.arms),
    )
    # The opening's own bets are checked in test_periods.py.
    yield parameters | {"opening": np.array([False])}
    for closed in range(12):
        shares = rng.dirichlet(np.full(arms, 0.5)) * (np.arange(arms) != closed)
        centre = rng.uniform(0.001, 0.999, 1)
        yield parameters | {
            "probabilities": shares[np.newaxis] / shares.sum(),
            "comparator": rng.dirichlet(np.full(arms, 0.3), 1),
            "centre": centre,
            "variance": centre * (1 - centre) * rng.uniform(0.01, 1),
            "opening": np.array([False]),
        }


@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize("outcome", [OUTCOMES["bernoulli"], RATINGS])
def test_no_bet_against_the_best_arm_gains_at_any_base_rate(goal, outcome):
    procedure = create_procedure(BEST | {"goal": goal}, 4, outcome=outcome, epsilon=0.04)
    rng, gap = (
        np.random.default_rng(0),
        procedure.hypotheses.side * 0.04 / procedure.hypotheses.span,
    )
    for parameters in generate_allocations(procedure, rng):
        for base in (0.05, 0.5, 0.95):
            tied, _ = compute_expected_factors(procedure, parameters, np.full(4, base))
            assert tied == pytest.approx(1, abs=1e-12)
            one_vs_rest, pairs = compute_expected_factors(
                procedure, parameters, base - gap * np.array([1, 1, 0, 1])
            )
            assert (
                one_vs_rest[2].max() <= 1 + 1e-12 < one_vs_rest.max()
                or not parameters["probabilities"][0, 2]
            )
            assert pairs.reshape(4, 4, -1)[:, 2] == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize("outcome", [OUTCOMES["bernoulli"], RATINGS])
@pytest.mark.parametrize("bar", [{}, {"margin": 0.03}, {"margin": -0.03}, {"relative_margin": 0.1}])
def test_bets_against_the_control_are_martingales_at_the_margin(goal, outcome, bar):
    procedure = create_procedure(BEATS | bar | {"goal": goal}, 3, outcome=outcome, epsilon=0.02)
    low, span, sign = (
        procedure.hypotheses.family.low,
        procedure.hypotheses.span,
        1 if goal == "max" else -1,
    )
    for parameters in generate_allocations(procedure, np.random.default_rng(0)):
        for control in low + span * np.array([0.1, 0.5, 0.8]):
            at_bar = control + sign * (
                bar.get("margin", 0) + bar.get("relative_margin", 0) * control
            )
            means = np.array([control, at_bar, at_bar + sign * 0.02])
            over, under = compute_expected_factors(procedure, parameters, (means - low) / span)
            assert over[1] == pytest.approx(1, abs=1e-12)
            assert under[2] == pytest.approx(1, abs=1e-12)
            assert over[2].min() >= 1 - 1e-12


def test_totals_never_score_more_than_their_outcomes():
    procedure, rng = create_procedure(BEST, 3, outcome=RATINGS), np.random.default_rng(0)
    columns = 3 * len(procedure.rule.scorer.blocks[0].bets.weights)
    for parameters in generate_allocations(procedure, rng):
        values = rng.uniform(1, 3, (3, 20))
        singles = SufficientStats(np.ones(60), values.ravel(), np.zeros(60))
        exact = procedure.rule.scorer.score_outcomes(
            parameters, np.zeros(60, int), np.arange(60) // 20, singles
        )[0]
        bound = procedure.rule.scorer.score_outcomes(
            parameters, np.zeros(3, int), np.arange(3), compute_stats(values)
        )[0]
        assert (bound[:columns] <= exact[:columns] + 1e-12).all()
        # The lifts' two blocks, if any, are bounds too.
        columns = sum(map(procedure.rule.scorer.count_columns, procedure.rule.scorer.blocks))
        assert bound[columns:] == pytest.approx(exact[columns:])


def test_the_radius_is_where_the_mixture_reaches_its_threshold():
    sizes, weights = np.array([0.8, 0.1, 0.01]), np.array([0.5, 0.3, 0.2])
    squares = np.array([0.0, 10, 1e3, 1e6])
    radius = betting.compute_confidence_radius(squares, np.array(3.0), sizes, weights, exact=True)
    wealth = np.exp(np.outer(radius, sizes) + np.outer(squares, sizes + np.log(1 - sizes)))
    assert np.log(wealth @ weights) == pytest.approx(3, abs=1e-6)


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
@pytest.mark.parametrize("kind", [BEST, BEATS])
def test_none_of_a_thousand_against_two_hundred_is_a_verdict(kind, assigned_by):
    trial = Trial(create_procedure(kind, 2, assigned_by=assigned_by)).add_successes([0, 200], 1000)
    assert (trial.verdict.item(), trial.arm.item()) == (0, 1)
    lower, upper = trial.get_arm_details()[1]["lift_interval"]
    assert 0 < lower < 0.2 < upper < 0.4


def test_an_eliminated_arm_gets_only_its_minimum_share():
    trial = Trial(create_procedure(BEST, 3)).add_successes([0, 110, 120], 1000)
    assert trial.state["probabilities"][0] == pytest.approx([0, 0.5, 0.5])
    assert [arm["ruled_out"] for arm in trial.get_arm_details()] == [True, False, False]
    constrained = Trial(
        create_procedure(BEST, 3, sampling={"min_control_share": 0.2})
    ).add_successes([0, 110, 120], 1000)
    assert constrained.state["probabilities"][0] == pytest.approx([0.2, 0.4, 0.4])


def test_a_fixed_split_stays_and_draws_follow_it():
    procedure = create_procedure(
        BEST, 3, sampling={"rule": "fixed", "weights": {"2": 1, "0": 3, "1": 1}}
    )
    trial = Trial(procedure).add_successes([0, 110, 120], np.array([3000, 1000, 1000]))
    drawn = procedure.sampler.draw_arms(
        trial.state, trial.observed, Streams.from_seed(1), range(20_000)
    )
    assert np.bincount(drawn[0]) / 20_000 == pytest.approx([0.6, 0.2, 0.2], abs=0.012)


@pytest.mark.parametrize("runs", [1, 5])
def test_an_arm_with_zero_probability_is_never_drawn(runs):
    uniforms = np.tile([2.0**-53, 0.5, 1 - 2.0**-53], (runs, 1))
    drawn = sampling.choose_weighted(np.tile([0, 0.5, 0, 0.5, 0], (runs, 1)), uniforms)
    assert drawn.tolist() == [[1, 1, 3]] * runs


def test_open_assignments_cost_evidence_and_the_prefix_does_not():
    trial = Trial(create_procedure(BEST, 2)).add_successes([100, 200], 1000)
    with_pending = trial.observed._replace(
        open=np.array([[9.0, 0]]), surcharge=np.array([[99.0, 0]])
    )
    fresh = trial.procedure.create_state(1)
    for name, verdict in [("scores", NONE), ("prefix_scores", 0)]:
        state = fresh | {name: trial.state["scores"]}
        assert trial.procedure.rule.evaluate_evidence(state, with_pending).verdict.item() == verdict


def measure_error_rate(procedure, gaps, is_wrong, **values):
    trial = Trial(procedure, 400)
    for step in range(40):
        trial.add_visitors(150, 0.3 * (1 + 0.3 * np.sin(step / 3)) + np.array(gaps), **values)
    return is_wrong(trial).mean()


@pytest.mark.parametrize(
    ("kind", "gaps", "fields", "is_wrong"),
    [
        (BEST, [1e-4, 0], {}, lambda trial: trial.arm > 0),
        (BEST, [0.0301, 0], {"epsilon": 0.03}, lambda trial: trial.arm > 0),
        (BEATS, [0, 0, 0], {}, lambda trial: trial.verdict == 0),
        (BEATS, [0, 1e-4], {}, lambda trial: trial.verdict == 1),
        (BEATS, [0, 0], {"outcome": OUTCOMES["student"]}, lambda trial: trial.verdict == 0),
    ],
)
def test_errors_under_drift_stay_within_delta_only_at_the_proved_threshold(
    kind, gaps, fields, is_wrong
):
    procedure = create_procedure(kind, len(gaps), delta=0.1, **fields)
    assert measure_error_rate(procedure, gaps, is_wrong) <= 0.1
    procedure.rule.scorer.log_threshold /= 4
    procedure.rule._pair_threshold = procedure.rule.scorer.log_threshold
    assert measure_error_rate(procedure, gaps, is_wrong) > 0.1


def test_a_callers_aa_test_is_bounded_only_at_the_proved_threshold():
    def measure_type_1_error(procedure):
        trial = Trial(procedure, 150)
        for step in range(12):
            trial.add_visitors(int(20 * 1.5**step), [0.3, 0.3])
        return np.mean(trial.verdict == 0)

    procedure = create_procedure(BEATS, 2, delta=0.1, assigned_by="caller")
    assert measure_type_1_error(procedure) <= 0.1
    procedure.rule.scorer.log_threshold = 0.01
    assert measure_type_1_error(procedure) > 0.1


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize(("relative", "verdict"), [(0.1, 0), (0.3, 1)])
def test_a_relative_margin_is_a_share_of_the_control(assigned_by, goal, relative, verdict):
    procedure = create_procedure(
        BEATS | {"goal": goal, "relative_margin": relative}, 2, assigned_by=assigned_by
    )
    rates = np.array([0.3, 0.36 if goal == "max" else 0.24])
    trial = Trial(procedure).add_visitors(100, rates).add_visitors(60_000, rates)
    assert trial.verdict.item() == verdict
    wrong = [
        procedure.hypotheses.is_wrong(rates, name, 1, {}) for name in procedure.hypotheses.verdicts
    ]
    assert wrong == [verdict != 0, verdict != 1]
    lower, upper = trial.get_arm_details()[1]["lift_interval"]
    assert lower < rates[1] - rates[0] < upper < lower + 0.06


def test_beats_control_is_wrong_if_its_arm_does_not_though_another_does():
    procedure, rates = create_procedure(BEATS, arms=3), np.array([0.3, 0.3, 0.4])
    wrong = [procedure.hypotheses.is_wrong(rates, "beats_control", arm, {}) for arm in range(3)]
    assert wrong == [True, True, False]


@pytest.mark.parametrize("family", ["poisson", "exponential", "gaussian", "student"])
def test_unbounded_outcomes_far_from_zero_decide_from_the_first_allocation(family):
    procedure = create_procedure(BEST | {"goal": "min"}, 2, outcome=OUTCOMES[family])
    trial = Trial(procedure).add_visitors(5000, [0.5, 0.4], low=1e4)
    assert (procedure.rule.guarantee, trial.arm.item()) == ("asymptotic", 1)
    assert trial.get_arm_details()[1]["lift"] == pytest.approx(-0.1, abs=0.04)


def test_rare_purchases_wait_for_the_normal_approximation():
    trial = Trial(create_procedure(BEST, 2, outcome=OUTCOMES["student"])).add_successes(
        [0, 15], 500, step=80.0
    )
    assert trial.verdict.item() == NONE
    assert "skewed" in trial.procedure.rule.describe_unusable_data(trial.observed)


def test_the_lift_interval_covers_and_clears_zero_only_with_the_verdict():
    trial = Trial(create_procedure(BEATS, 2))
    while trial.verdict.item() == NONE:
        base = trial.rng.uniform(0.2, 0.4)
        lower, upper = trial.add_visitors(200, [base, base + 0.04]).get_arm_details()[1][
            "lift_interval"
        ]
        assert lower < 0.04 < upper
        assert (lower >= 0) == (trial.verdict.item() == 0) or lower == 0


def test_many_tied_arms_end_through_epsilon_in_little_memory():
    trial, visitors = Trial(create_procedure(BEST, 138, epsilon=0.05)), 500
    while trial.verdict.item() == NONE and visitors < 1e6:
        trial.add_visitors(visitors := int(visitors * 1.2), np.where(np.arange(138) % 9, 0.2, 0.3))
    assert trial.verdict.item() == 0
    assert trial.arm.item() % 9 == 0
    assert sum(array.nbytes for array in trial.state.values()) < 250_000
