"""Trees: evidence against a plain recursion, the grid against a fine search, and error rates."""

from math import log

import numpy as np
import pytest
from scipy.special import logsumexp

from murphy.procedures.interfaces import NONE
from murphy.simulation.outcomes import compute_outcomes
from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.observations import Observations, compute_skip_cost
from murphy.stats.trees import Branch, Forest, simplify_tree
from tests.stats.support import OUTCOMES, compute_stats
from tests.support.simulation import create_procedure, find_wrong_runs, simulate_runs

MAXIMIN = {"max": [{"min": ["a", "b"]}, {"min": ["c", "d"]}]}
RAGGED = {"min": [{"max": ["a", {"min": ["b", "c"]}]}, "d", {"min": ["e", "f"]}]}


def create_best_move(tree, family="bernoulli", **fields):
    return create_procedure({"type": "best_move", "tree": tree}, outcome=OUTCOMES[family], **fields)


def create_threshold(tree, family="bernoulli", **fields):
    return create_procedure(
        {"type": "threshold", "tree": tree, "threshold": 0.5}, outcome=OUTCOMES[family], **fields
    )


def simulate_means(procedure, means, runs, cap):
    means = np.array(means)
    return simulate_runs(
        procedure,
        lambda arms, u: compute_outcomes(procedure.hypotheses.family, means[arms], u),
        runs,
        1,
        cap,
    )


def compute_error_rate(procedure, means, runs):
    return find_wrong_runs(procedure, means, runs).mean()


def sample_observations(procedure, means, count, runs):
    uniforms = np.random.default_rng(1).random((runs, len(means), count))
    values = compute_outcomes(procedure.hypotheses.family, np.array(means)[:, np.newaxis], uniforms)
    return Observations.from_stats(compute_stats(values))


def generate_tree(random, leaves):
    if len(leaves) == 1 and random.random() < 0.8:
        return int(leaves[0])
    parts = np.array_split(leaves, random.integers(1, min(len(leaves), 4) + 1))
    return Branch(int(random.choice([-1, 1])), [generate_tree(random, part) for part in parts])


def fold_tree(node, leaves, combine_children):
    if isinstance(node, int):
        return leaves[node]
    return combine_children(
        node.side, [fold_tree(child, leaves, combine_children) for child in node.children]
    )


@pytest.mark.parametrize("seed", range(10))
def test_values_and_evidence_match_a_plain_recursion(seed):
    random = np.random.default_rng(seed)
    roots = [generate_tree(random, part) for part in np.split(random.permutation(20), [1, 8])]
    leaves = random.normal(0, 3, 20)
    values = [
        fold_tree(r, leaves, lambda side, xs: max(xs) if side > 0 else min(xs)) for r in roots
    ]
    assert Forest(roots).compute_root_values(leaves).tolist() == values
    assert (
        Forest([simplify_tree(root) for root in roots]).compute_root_values(leaves).tolist()
        == values
    )
    for side in (ABOVE, BELOW):
        for is_multiplicative, pool in {True: logsumexp, False: max}.items():

            def combine_children(kind, xs, side=side, pool=pool):
                return pool(xs) - log(len(xs)) if kind == side else min(xs)

            expected = [fold_tree(root, leaves, combine_children) for root in roots]
            assert Forest(roots).compute_log_evidence(
                leaves, side, is_multiplicative
            ) == pytest.approx(expected)


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_the_grid_is_a_tight_lower_bound(family, epsilon):
    procedure = create_best_move(RAGGED, family, epsilon=epsilon)
    rule, runs = procedure.rule.comparison.test, 12
    count = {"student": 900, "gaussian": 600}.get(family, 150)
    observed = sample_observations(procedure, [0.3, 0.2, 0.6, 0.5, 0.55, 0.7], count, runs)
    leader, rivals, middle, gap = procedure.rule.comparison.rank_moves(
        procedure.create_state(runs), observed
    )
    scores = np.linspace(-1.2, 0.2, 1401)[:, np.newaxis] + np.zeros(runs)
    fine = rule.combine_evidence(*rule.compute_pair_evidence(observed, leader, scores)).min(axis=0)
    # At a threshold that many comparisons come close to.
    rule.log_threshold = np.median(fine[rivals])
    lower, _ = rule.compare_moves(observed, leader, rivals, middle, gap)
    assert (lower <= fine + 1e-9).all()
    assert (lower >= rule.log_threshold)[rivals & (fine > rule.log_threshold + 0.3)].all()


def test_moves_are_combined_at_one_time_only():
    rule = create_best_move(MAXIMIN).rule.comparison.test
    by_time = np.array([[3.0], [-9.0]])
    assert rule.combine_evidence(by_time, by_time[::-1]) < 0


def test_withheld_failures_make_no_winner():
    procedure = create_best_move({"max": ["a", "b"]})
    seen = compute_stats([[[1] * 100, [1] * 50 + [0] * 50]])
    assert (
        procedure.rule.evaluate_evidence(
            procedure.create_state(1), Observations.from_stats(seen)
        ).answer
        == 0
    )
    pending = np.array([[100.0, 0]])
    late = Observations(
        seen,
        Observations.zeros(1, 2).seen,
        pending,
        pending * compute_skip_cost(1),
        *np.zeros((2, 1, 2)),
    )
    assert procedure.rule.evaluate_evidence(procedure.create_state(1), late).verdict == NONE


@pytest.mark.parametrize("family", OUTCOMES)
def test_every_family_finds_the_move_and_the_side(family):
    means = [0.1, 0.05, 0.9, 0.85, 0.9, 0.95]
    if family in ("gaussian", "student", "poisson"):
        means = [0.1, 0.05, 4, 4, 4, 5]
    if family == "bounded":
        means = [0.15, 0.1, 0.9, 0.85, 0.9, 0.9]
    assert (simulate_means(create_best_move(RAGGED, family), means, 4, 1500).answer == 0).all()
    assert (simulate_means(create_threshold(RAGGED, family), means, 4, 1500).verdict == 0).all()


@pytest.mark.parametrize("family", ["bernoulli", "student"])
def test_errors_just_over_epsilon_stay_within_delta_only_at_the_proved_threshold(family):
    means = [0.5, 0.9, 0.511, 0.511]
    procedure = create_best_move(MAXIMIN, family, delta=0.2, epsilon=0.01)
    assert compute_error_rate(procedure, means, simulate_means(procedure, means, 100, 120)) <= 0.2
    procedure.rule.comparison.test.log_threshold -= 3.5
    assert compute_error_rate(procedure, means, simulate_means(procedure, means, 100, 120)) > 0.2


def test_threshold_errors_stay_within_delta_only_at_the_proved_threshold():
    means = [0.499, 0.9, 0.499, 0.9]
    procedure = create_threshold(MAXIMIN, delta=0.2)
    assert compute_error_rate(procedure, means, simulate_means(procedure, means, 300, 200)) <= 0.2
    procedure.rule.test.log_threshold /= 5
    assert compute_error_rate(procedure, means, simulate_means(procedure, means, 300, 200)) > 0.2


@pytest.mark.parametrize("of", ["min", "max"])
def test_a_flat_tree_is_the_lowest_or_highest_mean(of):
    plain = create_procedure(
        {"type": "threshold", "of": of, "threshold": 0.5}, arms=["a", "b", "c"]
    )
    expected = simulate_means(plain, [0.15, 0.6, 0.85], 20, 200)
    for tree in ({of: ["a", "b", "c"]}, {"max": [{of: ["a", {of: ["b", "c"]}]}]}):
        actual = simulate_means(create_threshold(tree), [0.15, 0.6, 0.85], 20, 200)
        assert all(map(np.array_equal, actual[:3], expected[:3], strict=True))


def test_oracles_match_the_gaussian_formulas():
    procedure = create_threshold(MAXIMIN, "gaussian")
    time, weights = procedure.hypotheses.solve_oracle(np.array([1.5, 2.5, 1.0, 9.0]))
    assert (time, *weights) == pytest.approx((2.5, 0.8, 0.2, 0, 0))
    time, weights = procedure.hypotheses.solve_oracle(np.array([-0.5, 0.0, 3.0, -1.5]))
    assert (time, *weights) == pytest.approx((2.5, 0.8, 0, 0, 0.2))
    assert procedure.hypotheses.solve_oracle(np.array([0.5, 1, 0, 0])) is None
    time, weights = create_best_move({"min": ["a", "b"]}, "gaussian").hypotheses.solve_oracle(
        np.array([0.0, 1.0])
    )
    assert (time, *weights) == pytest.approx((8, 0.5, 0.5), rel=1e-2)
    assert create_best_move(RAGGED).hypotheses.solve_oracle(np.linspace(0.1, 0.9, 6)) is None
