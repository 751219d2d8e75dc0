"""The analysis report for one structure."""

import numpy as np

from murphy.json_values import Json
from murphy.search.certificate import report_regret
from murphy.search.costs import compute_max_cost
from murphy.search.model import RESULT_NAMES, Order, Solution, Structure
from murphy.search.parse import ExperimentIndex, parse_structure
from murphy.search.plans import build_sample_plans
from murphy.search.solve import solve_structure
from murphy.search.strategies.conditioning import apply_results
from murphy.search.strategies.expected_cost import compute_expected_cost
from murphy.search.strategies.mermaid import render_mermaid
from murphy.search.strategies.serialization import parse_strategy, serialize_strategy
from murphy.search.strategies.traversal import get_first_step

_UNSOLVED = dict.fromkeys(Solution._fields) | {"optimal": False}


def _solve_request(structure: Structure, request: Json) -> Solution:
    depth_first = request["strategy_class"] == "depth_first"
    return solve_structure(structure, structure.probabilities, request["time_limit"], depth_first)


def _recommend_next_step(remaining: Structure, request: Json) -> Json:
    if remaining.ids:
        solution = _solve_request(remaining, request)
    else:
        solution = Solution.from_optimum(Order(()), 0.0, "decided")
    step = get_first_step(remaining, solution.strategy)
    result = RESULT_NAMES.get(step)
    return {
        "experiment": None if result else remaining.ids[step],
        "result": result,
        "expected_cost": solution.expected_cost,
        "optimal": solution.optimal,
    }


def analyze_structure(request: Json) -> Json:
    """Validates all input before solving, so that an invalid request fails fast."""
    structure = parse_structure(request["structure"], ["structure"])
    submitted = remaining = None
    if "strategy" in request:
        submitted = parse_strategy(structure, request["strategy"], ["strategy"])
    if "results" in request:
        results = ExperimentIndex(structure.ids).resolve_keys(request["results"], ["results"])
        remaining = apply_results(structure, results, ["results"])

    epsilon, delta = request.get("epsilon"), request["delta"]
    max_cost, is_exact = compute_max_cost(structure)
    missing = [structure.ids[index] for index in np.flatnonzero(np.isnan(structure.probabilities))]
    report: Json = {
        "unknown": len(structure.unknown),
        "max_cost": max_cost,
        "max_cost_is_exact": is_exact,
        "samples": epsilon and build_sample_plans(structure, max_cost, epsilon, delta),
        "missing_estimates": missing,
    }
    if remaining is not None and not np.isnan(remaining.probabilities).any():
        report["next"] = _recommend_next_step(remaining, request)
    if missing:
        return report | _UNSOLVED

    best = _solve_request(structure, request)
    report |= best._asdict() | {"strategy": serialize_strategy(structure, best.strategy)}
    if epsilon:
        optimality_gap = max(best.expected_cost - best.lower_bound, 0.0)
        report["samples"]["epsilon_after_plan"] = epsilon + optimality_gap
    if structure.counts:
        report["regret"] = report_regret(structure, best.strategy, delta, request["time_limit"])
    if submitted is not None:
        cost = float(compute_expected_cost(structure, submitted, structure.probabilities))
        report["submitted"] = {"expected_cost": cost, "saving": cost - best.expected_cost}
    if request["mermaid"]:
        report["mermaid"] = render_mermaid(structure, best.strategy)
    return report
