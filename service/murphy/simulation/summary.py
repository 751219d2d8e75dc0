"""The numeric fields of a simulation's response."""

from copy import replace
from typing import NamedTuple, Self

import numpy as np

from murphy.json_values import Json
from murphy.procedures.interfaces import NONE, Hypotheses, Procedure
from murphy.procedures.registry import build_procedure
from murphy.simulation import estimates
from murphy.simulation.runs import RunResults
from murphy.simulation.scenarios import Scenario
from murphy.simulation.trials import SafetyResults
from murphy.stats.arrays import Array, Bools, Floats, Ints
from murphy.stats.oracles import compute_sample_size_bound


class CheckedResults(NamedTuple):
    """Results whose verdicts have been checked against the true means."""

    verdict: Ints
    answer: Ints
    counts: Floats
    cut_short: Bools
    wrong: Bools

    @classmethod
    def from_results(cls, hypotheses: Hypotheses, means: Floats, results: RunResults) -> Self:
        verdict, answer, counts, cut_short, states = results
        wrong = np.zeros(len(verdict), bool)
        for run in np.flatnonzero(verdict != NONE).tolist():
            name = hypotheses.verdicts[verdict[run]]
            wrong[run] = hypotheses.is_wrong(means, name, int(answer[run]), states[run])
        return cls(verdict, answer, counts, cut_short, wrong)


def _count_correct_answers(procedure: Procedure, means: Floats) -> int:
    """Each correct winner is a separate answer. Other verdicts count once."""
    hypotheses, state, total = procedure.hypotheses, procedure.create_state(1), 0
    answers = range(len(hypotheses.answers))
    for verdict in hypotheses.verdicts:
        correct = [not hypotheses.is_wrong(means, verdict, answer, state) for answer in answers]
        total += 1 if all(correct) and verdict != "winner" else sum(correct)
    return max(total, 1)


def compute_oracle_bounds(procedure: Procedure, scenario: Scenario) -> Json:
    family, design = scenario.family, procedure.design
    if family.needs_variance and not family.is_bounded:
        # Knowing σ can only help, so the bound for a known σ holds here too.
        outcome = replace(design.outcome, sigma=scenario.sigma or 1.0)
        procedure = build_procedure(replace(design, outcome=outcome))
    is_undefined = scenario.drift or (scenario.sigma and family.is_bounded)
    oracle = None if is_undefined else procedure.hypotheses.solve_oracle(scenario.means)
    if oracle is None or not np.isfinite(time := float(oracle.characteristic_time)):
        return dict.fromkeys(["characteristic_time", "lower_bound", "oracle_weights"])
    arms, correct = procedure.hypotheses.arms, _count_correct_answers(procedure, scenario.means)
    return {
        "characteristic_time": time,
        "lower_bound": compute_sample_size_bound(time, design.delta, correct),
        "oracle_weights": dict(zip(arms, oracle.weights.tolist(), strict=True)),
    }


def summarize_runs(hypotheses: Hypotheses, results: CheckedResults, budget: int | None) -> Json:
    runs, sizes, cut_short = len(results.verdict), results.counts.sum(axis=1), results.cut_short

    def compute_shares(names: list[str], indices: Ints) -> dict[str, float]:
        counts = np.bincount(indices[indices != NONE], minlength=len(names))
        return dict(zip(names, (counts / runs).tolist(), strict=True))

    def compute_errors(shares: dict[str, float]) -> dict[str, float]:
        return {name: estimates.compute_share_error(share, runs) for name, share in shares.items()}

    decided = results.verdict != NONE
    verdicts = compute_shares(list(hypotheses.verdicts), results.verdict)
    verdicts["inconclusive"] = float(np.mean(~decided & ~cut_short))
    answers = compute_shares(hypotheses.answers, results.answer[decided])
    wrong, unfinished = int(results.wrong.sum()), int(cut_short.sum())
    within_budget = within_budget_error = None
    if budget is not None and not (cut_short & (sizes < budget)).any():
        within_budget = float(np.mean(decided & (sizes <= budget)))
        within_budget_error = estimates.compute_share_error(within_budget, runs)
    allocation, allocation_errors = estimates.estimate_allocation(results.counts)
    return {
        "runs": runs,
        "cut_short": unfinished,
        "observations": estimates.summarize_sizes(sizes, cut_short),
        "verdicts": verdicts,
        "answers": answers,
        "error_rate": wrong / runs,
        "error_rate_interval": estimates.compute_share_interval(wrong, wrong + unfinished, runs),
        "allocation": dict(zip(hypotheses.arms, allocation, strict=True)),
        "budget": budget,
        "within_budget": within_budget,
        "standard_errors": {
            "verdicts": compute_errors(verdicts),
            "answers": compute_errors(answers),
            "error_rate": estimates.compute_share_error(wrong / runs, runs),
            "allocation": dict(zip(hypotheses.arms, allocation_errors, strict=True)),
            "within_budget": within_budget_error,
        },
    }


def summarize_safety(arms: list[str], counts: Floats, blocks: list[SafetyResults]) -> Json:
    results = SafetyResults(*map(np.concatenate, zip(*blocks, strict=True)))

    def average_by_arm(values: Array) -> dict[str, float]:
        return dict(zip(arms, values.mean(axis=0).tolist(), strict=True))

    return {
        "patients": average_by_arm(counts),
        "toxicities": average_by_arm(results.toxicities),
        "certified": average_by_arm(results.certified),
        "safety_stops": float(results.safety_stop.mean()),
        "closed_arm_stops": float(results.closed_arm_stop.mean()),
    }
