"""Sufficient sample sizes per unknown experiment. docs/search-guarantees.md has the proofs."""

from decimal import Context, Decimal, localcontext
from fractions import Fraction
from math import ceil, log, sqrt

from scipy.special import gammainccinv

from murphy.json_values import Json
from murphy.search.costs import (
    compute_min_own_costs,
    compute_min_run_cost,
    find_terminating_experiments,
)
from murphy.search.model import Structure

# Covers the rounding of sums of costs, logarithms and SciPy's quantile.
_MARGIN = Fraction(1, 10**11)
_MIN_TAIL_PROBABILITY = 1e-300


def _parse_decimal(number: float) -> Fraction:
    """0.55 means 55/100, not the nearest float."""
    return Fraction(repr(float(number)))


def compute_theorem_sample_size(n: int, max_cost: float, epsilon: float, delta: float) -> int:
    """⌈2(nC/ε)²·ln(2n/δ)⌉ (Orponen and Greiner, Theorem 1), in exact arithmetic."""
    factor = 2 * (n * _parse_decimal(max_cost) / _parse_decimal(epsilon)) ** 2
    if not factor:
        return 0
    ratio = 2 * n / _parse_decimal(delta)
    digits = len(str(ceil(factor))) + 20
    while True:  # terminates: the logarithm of a rational other than 1 is irrational
        with localcontext(Context(prec=digits)):
            logarithm = Fraction((Decimal(ratio.numerator) / ratio.denominator).ln())
        error = Fraction(1, 10 ** (digits - 5))
        if (samples := ceil(factor * (logarithm - error))) == ceil(factor * (logarithm + error)):
            return samples
        digits *= 2


def compute_kl_quantile(n: int, delta: float) -> float:
    """For n unknowns, N·Σ kl(estimate, truth) exceeds this with probability at most δ/2."""
    if delta >= _MIN_TAIL_PROBABILITY:
        return n * log(2) + float(gammainccinv(n, delta / 2))
    level = log(2) - log(delta)
    return n * log(2) + n + sqrt(2 * n * level) + level


def build_kl_plan(structure: Structure, max_cost: float, epsilon: float, delta: float) -> list[int]:
    n = len(structure.unknown)
    cost_range = Fraction(max_cost) * (1 + _MARGIN) - Fraction(compute_min_run_cost(structure))
    roots = sqrt(compute_kl_quantile(n, delta)) + sqrt(log(2) - log(delta))
    samples = (cost_range * Fraction(roots) * (1 + _MARGIN) / Fraction(epsilon)) ** 2 / 2
    return [max(1, ceil(samples))] * n


def compute_sensitivities(structure: Structure, max_cost: float) -> list[Fraction]:
    """Per unknown probability, a Lipschitz constant of the cost gap between two strategies."""
    min_costs = compute_min_own_costs(structure).tolist()
    _, terminating = find_terminating_experiments(structure)
    padded_max_cost = Fraction(max_cost) * (1 + _MARGIN)
    return [
        (1 if e in terminating else 2) * max(padded_max_cost - Fraction(min_costs[e]), Fraction(0))
        for e in structure.unknown
    ]


def build_sensitivity_plan(
    structure: Structure, max_cost: float, epsilon: float, delta: float
) -> list[int]:
    weights = compute_sensitivities(structure, max_cost)
    level = Fraction(len(weights) * log(2) - log(delta)) * (1 + _MARGIN)
    per_weight = sum(weights) * level / (2 * Fraction(epsilon) ** 2)
    return [max(1, ceil(weight * per_weight)) for weight in weights]


def build_sample_plans(structure: Structure, max_cost: float, epsilon: float, delta: float) -> Json:
    """The theorem's plan, and the proved plan with the smallest total."""
    names = [structure.ids[e] for e in structure.unknown]
    sample_size = compute_theorem_sample_size(len(names), max_cost, epsilon, delta)
    plans = {"theorem": [sample_size] * len(names)}
    if sample_size:
        plans["kl"] = build_kl_plan(structure, max_cost, epsilon, delta)
        plans["sensitivity"] = build_sensitivity_plan(structure, max_cost, epsilon, delta)
    method = min(plans, key=lambda name: sum(plans[name]))
    return {
        "theorem": {"per_experiment": sample_size, "total": sample_size * len(names)},
        "tight": {
            "per_experiment": dict(zip(names, plans[method], strict=True)),
            "total": sum(plans[method]),
            "method": method,
        },
    }
