from dataclasses import replace
from itertools import product
from math import inf

import numpy as np
import pytest

from murphy.search.certificate import (
    _bound_cost_range,
    compute_confidence_box,
    compute_one_pass_bound,
    compute_regret_bound,
    draw_corners,
    draw_corners_v1,
    report_regret,
)
from murphy.search.model import Order
from murphy.search.solve import solve_structure
from murphy.search.solvers.exhaustive import compute_optimistic_cost
from murphy.search.strategies.expected_cost import compute_expected_cost
from tests.search.brute_force import ReferenceModel, compute_optimum, evaluate_strategy
from tests.search.generators import (
    KINDS,
    build_or,
    build_structure,
    generate_structure,
    generate_structures,
)


def draw_box(structure, rng, width):
    p = structure.probabilities
    below, above = rng.uniform(0, width, (2, len(p))) * (rng.random(len(p)) < 0.85)
    return (p - below).clip(0, 1), (p + above).clip(0, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_corner_bound_lies_between_interior_regret_and_one_pass_bound(kind):
    rng = np.random.default_rng(0)
    for structure, width in zip(
        generate_structures(kind, 4, (3, 4)), [0.03, 0.3, 1, 0.1], strict=True
    ):
        strategy = Order(tuple(rng.permutation(len(structure.ids)).tolist()))
        lower, upper = draw_box(structure, rng, width)
        inside = rng.uniform(lower, upper, (4, len(lower)))
        corners = list(product(*zip(lower, upper, strict=True)))
        certificate = compute_regret_bound(structure, strategy, lower, upper, 30)
        at_worst, *regrets = (
            evaluate_strategy(structure, strategy, p) - compute_optimum(structure, p)
            for p in (certificate.worst_corner, *corners, *inside)
        )
        assert certificate.method == "corners"
        assert max(regrets) == pytest.approx(certificate.bound, abs=1e-9)
        assert at_worst == pytest.approx(certificate.bound, abs=1e-9)
        assert (
            certificate.bound
            <= compute_one_pass_bound(structure, strategy, lower, upper, 30) + 1e-9
        )


@pytest.mark.parametrize("kind", ["negations", "threshold_tree", "everything"])
def test_optimistic_cost_uses_the_cheaper_endpoint_in_each_state(kind):
    def compute_min_total(model, endpoints, results, spent):
        known = model.propagate_failures(results)
        if model.get_result(known) is not None:
            return spent
        options = []
        for i in model.list_ready(known):
            total = model.compute_total_after(tuple(results), spent, i)
            if_success, if_failure = (
                compute_min_total(model, endpoints, {**results, i: o}, total) for o in (True, False)
            )
            options += [end[i] * if_success + (1 - end[i]) * if_failure for end in endpoints]
        return min(options)

    for structure in generate_structures(kind, 6, (4,)):
        endpoints = draw_box(structure, np.random.default_rng(1), 0.4)
        expected = compute_min_total(ReferenceModel(structure), endpoints, {}, 0.0)
        assert compute_optimistic_cost(structure, *endpoints, inf) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["and_or_tree", "negations", "everything"])
def test_corner_costs_lie_within_the_range_bounded_from_the_midpoint(kind):
    rng = np.random.default_rng(4)
    for structure in generate_structures(kind, 12, (1, 2, 3)):
        order = Order(tuple(range(len(structure.ids))))
        box = draw_box(structure, rng, 0.4)
        runs = [evaluate_strategy(structure, order, p) for p in product([0, 1], repeat=len(box[0]))]
        low, high = _bound_cost_range(
            evaluate_strategy(structure, order, sum(box) / 2), min(runs), max(runs), *box
        )
        for corner in product(*zip(*box, strict=True)):
            assert low - 1e-9 <= evaluate_strategy(structure, order, corner) <= high + 1e-9


@pytest.mark.parametrize(
    ("kind", "n"), [("and_or_tree", 13), ("and_or_tree", 18), ("one_gate_tree", 300)]
)
def test_many_unknowns_use_the_one_pass_bound_which_covers_sampled_corners(kind, n):
    structure, rng = generate_structure(kind, n, 2), np.random.default_rng(2)
    best = solve_structure(structure, structure.probabilities, 30)
    lower, upper = structure.probabilities - 0.002, structure.probabilities + 0.002
    certificate = compute_regret_bound(structure, best.strategy, lower, upper, 30)
    assert certificate.method == "one_pass"
    assert certificate.bound < 0.1 * best.expected_cost
    for p in (certificate.worst_corner, np.where(rng.random(n) < 0.5, lower, upper)):
        regret = (
            compute_expected_cost(structure, best.strategy, p)
            - solve_structure(structure, p, 30).expected_cost
        )
        assert regret <= certificate.bound


def test_confidence_box_keeps_coverage_under_optional_stopping():
    runs, looks, delta = 200, 40, 0.2
    successes = np.random.default_rng(3).binomial(10, 0.3, (runs, looks)).cumsum(axis=1)
    seen = sorted({(int(s), 10 * (look + 1)) for run in successes for look, s in enumerate(run)})
    structure = build_structure(build_or(0), [0.3] * len(seen), [1] * len(seen))
    # δ is shared among the experiments, so this leaves each of them `delta`.
    box = compute_confidence_box(
        replace(structure, counts=dict(enumerate(seen))), delta * len(seen)
    )
    missed = {count for count, low, high in zip(seen, *box, strict=True) if not low <= 0.3 <= high}
    ever_missed = [any((s, 10 * (k + 1)) in missed for k, s in enumerate(run)) for run in successes]
    assert np.mean(ever_missed) <= delta
    assert (box[1] - box[0])[[trials == 400 for _, trials in seen]].max() < 0.2


def test_an_unknown_without_counts_spans_the_unit_interval():
    structure = build_structure(build_or(0, 1), [0.9, 0.1], [1, 1])
    without_counts = report_regret(structure, Order((0, 1)), 0.05, 30)
    assert without_counts == {"bound": pytest.approx(1), "confidence": 0.95, "method": "corners"}
    counted = replace(structure, counts={0: (90, 100), 1: (0, 100)})
    assert report_regret(counted, Order((0, 1)), 0.05, 30)["bound"] < 1e-9
    assert report_regret(counted, Order((1, 0)), 0.05, 30)["bound"] > 0.9


def test_sampled_corners_ignore_rounding_errors():
    values = np.sqrt(np.linspace(0.1, 1.9, 12))
    corners = draw_corners(values, 6)
    assert (corners == draw_corners(np.nextafter(values, 2), 6)).all()
    assert (corners != draw_corners(values + 0.01, 6)).any()


def test_version_1_samples_the_corners_of_the_first_release():
    # From `default_rng(seed).random((2, 8)) < 0.5` in NumPy 2.6.
    assert np.packbits(draw_corners_v1(np.arange(8) / 4, 2)).tolist() == [94, 93]
