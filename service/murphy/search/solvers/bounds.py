"""Lower bounds on every strategy's expected cost.

An experiment is pivotal when, given the other outcomes, it determines the goal. Every strategy then
has to run it, so the cost is at least Σ cᵢ·P(i is pivotal). Independence gives that probability
only without repeats and `requires`. So the bound conditions on the most repeated experiments, and
counts a leaf only when it is pivotal for all outcomes of the remaining dependent ones.

A search also costs at least as much as the cheapest set of outcomes that proves its result.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from murphy.search.costs import compute_min_own_costs, iter_leaves, list_shared_costs
from murphy.search.model import Gate, Setup, Structure
from murphy.search.strategies.progress import sort_by_precedence
from murphy.stats.arrays import Floats

MAX_CONDITIONED_EXPERIMENTS = 10
MAX_CELLS = 1 << 22


def compute_tail_probability(threshold: int, p: Floats) -> Floats:
    """The probability that at least `threshold` of the rows' independent events occur."""
    if not 0 < threshold <= len(p):
        return np.full(p.shape[1:], float(threshold <= 0))
    if threshold == len(p):
        return p.prod(axis=0)
    spare = len(p) - threshold
    # The distribution of the event count (or non-event count), truncated at the shorter tail.
    counts = np.zeros((min(threshold, spare + 1), *p.shape[1:]))
    counts[0] = 1
    for probability in 1 - p if spare < threshold else p:
        previous, counts = counts, counts * (1 - probability)
        counts[1:] += previous[:-1] * probability
    total = np.minimum(counts.sum(axis=0), 1)
    return total if spare < threshold else 1 - total


def _compute_pivot_probabilities(threshold: int, true: Floats, false: Floats) -> Floats:
    """Per input, P(threshold − 1 other inputs are certainly true and the rest false)."""
    width, rows = true.shape
    if threshold > width - threshold + 1:
        threshold, true, false = width - threshold + 1, false, true
    pivot = np.zeros((width, rows))
    if threshold < 1 or width * threshold * rows > MAX_CELLS:
        return pivot

    def iter_products(order: range) -> Iterator[Floats]:
        terms = np.zeros((threshold, rows))
        terms[0] = 1
        for j in order:
            yield terms
            previous, terms = terms, terms * false[j]
            terms[1:] += previous[:-1] * true[j]

    later = list(iter_products(range(width)[::-1]))
    for j, earlier in enumerate(iter_products(range(width))):
        pivot[j] = (earlier * later.pop()[::-1]).sum(axis=0)
    return pivot


class _Formula(NamedTuple):
    """The probabilities that a subformula is true, and false, for all dependent outcomes."""

    true: Floats
    false: Floats
    experiment: int | None = None
    inputs: tuple[tuple[_Formula, Floats], ...] = ()  # each with P(it is pivotal)


def _evaluate_formula(goal: Gate | int, true: Floats, false: Floats) -> _Formula:
    if not isinstance(goal, Gate):
        return _Formula(true[goal], false[goal], goal)
    children = [_evaluate_formula(child, true, false) for child in goal.inputs]
    shape = len(children), true.shape[1]
    trues = np.reshape([child.true for child in children], shape)
    falses = np.reshape([child.false for child in children], shape)
    met = compute_tail_probability(goal.threshold, trues)
    unmet = compute_tail_probability(len(children) - goal.threshold + 1, falses)
    pivots = _compute_pivot_probabilities(goal.threshold, trues, falses)
    values = (unmet, met) if goal.negated else (met, unmet)
    return _Formula(*values, None, tuple(zip(children, pivots, strict=True)))


def bound_run_probabilities(structure: Structure, p: Floats) -> Floats:
    """Per row of `p`, a lower bound on the probability that any strategy runs each experiment."""
    m, n = p.shape
    uses = Counter(experiment for experiment, _ in iter_leaves(structure.goal))
    with_requires = [i for i in range(n) if structure.requires[i]]
    repeated = [i for i, count in uses.most_common() if count > 1 and not structure.requires[i]]
    max_cases = MAX_CELLS // (4 * m * (n + uses.total()))
    fixed = repeated[: min(MAX_CONDITIONED_EXPERIMENTS, max(max_cases.bit_length() - 1, 0))]
    cases = np.arange(1 << len(fixed)) >> np.arange(len(fixed))[:, None] & 1

    true = np.repeat(p.T[:, :, None], cases.shape[1], axis=2)
    weights = np.where(cases[:, None], true[fixed], 1 - true[fixed]).prod(axis=0)
    true[fixed] = cases[:, None]
    false = 1 - true
    dependent = with_requires + repeated[len(fixed) :]
    true[dependent] = false[dependent] = 0

    probabilities = np.zeros((n, m))
    root = _evaluate_formula(structure.goal, true.reshape(n, -1), false.reshape(n, -1))
    stack = [(root, weights.ravel())]
    while stack:
        formula, pivotal = stack.pop()
        stack += [(inner, pivotal * pivot) for inner, pivot in formula.inputs]
        i = formula.experiment
        if i is not None and uses[i] == 1 and not structure.requires[i]:
            probabilities[i] = pivotal.reshape(m, -1).sum(axis=1)
    for i in reversed(sort_by_precedence(structure, range(n))):
        for j in structure.get_prerequisites(i):
            if j in structure.requires[i] or not structure.requires[j]:
                probabilities[j] = np.maximum(probabilities[j], probabilities[i])
    return probabilities.T


def compute_min_shared_cost(structure: Structure, shared: list[Setup], p_run: Floats) -> Floats:
    # A listed sequence may waive the shared costs of its last step.
    waiving = {sequence[-1] for sequence in structure.sequence_costs}
    total = np.zeros(len(p_run))
    for cost, experiments in shared:
        if experiments and experiments.isdisjoint(waiving):
            total += cost * p_run[:, list(experiments)].max(axis=1)
    return total


def compute_pivotal_bound(structure: Structure, p_run: Floats) -> Floats:
    """The bound for each row of `bound_run_probabilities`."""
    shared = compute_min_shared_cost(structure, list_shared_costs(structure), p_run)
    return p_run @ compute_min_own_costs(structure) + shared


def compute_proof_bound(structure: Structure, p: Floats) -> float:
    """The cheapest proof of each result, weighted by a lower bound on its probability.

    Experiments that appear with both signs, or have `requires`, count as free: once they are
    fixed, a decided goal is decided gate by gate. Repeats split their cost between occurrences.
    """
    signs = Counter(iter_leaves(structure.goal))
    own_costs = compute_min_own_costs(structure).tolist()
    gates_are_paid = not structure.sequence_costs

    def evaluate_proofs(goal: Gate | int) -> tuple[float, float, float, float]:
        """The costs of proving `goal` true and false, and lower bounds on P(true), P(false)."""
        if not isinstance(goal, Gate):
            uses = signs[goal, True], signs[goal, False]
            cost = 0.0 if all(uses) or structure.requires[goal] else own_costs[goal] / sum(uses)
            if sum(uses) > 1 or structure.requires[goal]:
                return cost, cost, 0.0, 0.0
            return cost, cost, p[goal], 1 - p[goal]
        children = np.reshape([evaluate_proofs(child) for child in goal.inputs], (-1, 4)).T
        costs, probabilities = [], []
        for side, count in enumerate((goal.threshold, len(goal.inputs) - goal.threshold + 1)):
            cost = np.sort(children[side])[: max(count, 0)].sum()
            # Only a proof that costs something is sure to run an experiment under the gate.
            costs.append(cost + goal.cost if cost > 0 and gates_are_paid else cost)
            probabilities.append(float(compute_tail_probability(count, children[2 + side])))
        true, false = (1, 0) if goal.negated else (0, 1)
        return costs[true], costs[false], probabilities[true], probabilities[false]

    if_true, if_false, true, false = evaluate_proofs(structure.goal)
    return float(true * if_true + false * if_false + (1 - true - false) * min(if_true, if_false))
