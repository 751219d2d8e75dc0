"""Which strategy for a search costs at most ε more than the best one?

The unknown experiments are the arms. A review solves the search at the estimates, and bounds that
strategy's regret over the box of the arms' intervals. docs/best-strategy.md has the proof.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Literal

import numpy as np

from murphy import log_messages
from murphy.design import Design, Question
from murphy.errors import ValidationError
from murphy.json_values import Json, format_number
from murphy.procedures.interfaces import (
    NONE,
    Evaluation,
    Hypotheses,
    Intervals,
    Procedure,
    ProcedureState,
    Sampler,
)
from murphy.procedures.reviews import ReviewedProcedure, ReviewedRule, VerdictPredictor
from murphy.procedures.samplers import UniformSampler
from murphy.procedures.validation import require_mixture_rule
from murphy.search.certificate import compute_regret_bound, draw_corners, draw_corners_v1
from murphy.search.model import Graph, Node, Order, Strategy, Structure
from murphy.search.parse import parse_structure
from murphy.search.solve import solve_structure
from murphy.search.strategies.expected_cost import compute_expected_cost
from murphy.search.strategies.serialization import serialize_strategy
from murphy.stats import sampling
from murphy.stats.arrays import TINY, Array, Bools, Floats, Ints
from murphy.stats.evidence import Mixture
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats

MAX_EXPERIMENTS = 12

# For each of a review's three solver calls.
_SOLVER_SECONDS = 15.0
# The data grows by a factor in this range between reviews: slowly when a verdict is near.
_GROWTH = 1.1, 1.6
# An experiment's given estimate weighs as much as this many samples. It is never evidence.
_PRIOR_SAMPLES = 2.0
# Spread evenly, so that every interval eventually shrinks.
_EXPLORATION = 0.05
_ORDER, _GRAPH = 0, 1


def _pack_strategy(strategy: Strategy) -> Array:
    """As one row of a procedure's state. Padding at its end is ignored."""
    if isinstance(strategy, Order):
        form, body = _ORDER, list(strategy.experiments)
    else:
        form, body = _GRAPH, [strategy.root, *(cell for node in strategy.nodes for cell in node)]
    return np.array([form, len(body), *body], np.int32)


def unpack_strategy(row: Array) -> Strategy:
    form, length, *body = row.tolist()
    if form == _ORDER:
        return Order(tuple(body[:length]))
    return Graph(body[0], tuple(Node(*body[start : start + 3]) for start in range(1, length, 3)))


class BestStrategyQuestion(Question, frozen=True, tag="best_strategy"):
    verdicts = ("strategy",)
    samplers = ("certificate", "uniform")

    structure: Json
    mode: Literal["samples", "searches"] = "samples"

    def list_arms(self) -> list[str]:
        structure = self.parse_structure()
        return [structure.ids[index] for index in structure.unknown]

    def parse_structure(self) -> Structure:
        path = ["question", "structure"]
        if len(self.structure["experiments"]) > MAX_EXPERIMENTS:
            raise ValidationError(
                f"A live test takes at most {MAX_EXPERIMENTS} experiments. For more, give counts "
                "to POST /v1/search/analyze.",
                [*path, "experiments"],
            )
        structure = parse_structure(self.structure, path)
        if not structure.unknown:
            raise ValidationError(
                "Every probability is known, so there is nothing to learn. Remove `probability` "
                "from the uncertain experiments, or use POST /v1/search/analyze.",
                [*path, "experiments"],
            )
        return structure


def _validate_design(design: Design[BestStrategyQuestion]) -> None:
    if design.epsilon <= 0:
        message = "Give a positive epsilon: the expected cost above the best that you accept."
        raise ValidationError(message, ["epsilon"])
    if design.outcome.family != "bernoulli":
        message = "Use bernoulli: an experiment succeeds or fails."
        raise ValidationError(message, ["outcome", "family"])
    require_mixture_rule(design, "For a strategy")
    if design.stopping.expected_effect:
        raise ValidationError("Remove this: it needs a threshold.", ["stopping", "expected_effect"])
    if design.question.mode == "samples":
        return
    if design.outcome.default != "missing":
        message = 'Use "missing": the experiments of an unreported search are unknown.'
        raise ValidationError(message, ["outcome", "default"])
    if design.assigned_by != "service":
        raise ValidationError('Use "service", or set question.mode to "samples".', ["assigned_by"])
    if design.sampling.rule != "certificate":
        message = "Use certificate: in a search, the strategy picks the experiments."
        raise ValidationError(message, ["sampling", "rule"])


class BestStrategyHypotheses(Hypotheses):
    def __init__(self, design: Design[BestStrategyQuestion], version: int) -> None:
        super().__init__(design, version)
        self.structure = design.question.parse_structure()
        self.unknown = list(self.structure.unknown)
        _validate_design(design)

    def fill_probabilities(self, by_arm: Floats) -> Floats:
        """Every experiment's probability, from those of the unknown ones."""
        probabilities = self.structure.probabilities.copy()
        probabilities[self.unknown] = by_arm
        return probabilities

    def describe_question(self) -> str:
        text = (
            f"Which strategy for a search with {len(self.arms)} of {len(self.structure.ids)} "
            f"probabilities unknown costs on average at most {format_number(self.epsilon)} more "
            "than the best"
        )
        return self.format_question(text, with_tolerance=False)

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        return log_messages.STRATEGY_CLAIM.format(epsilon=self.epsilon)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        p, strategy = self.fill_probabilities(means), unpack_strategy(state["strategy"][0])
        optimum = solve_structure(self.structure, p, _SOLVER_SECONDS).lower_bound
        return float(compute_expected_cost(self.structure, strategy, p)) > optimum + self.epsilon

    def list_assumptions(self) -> list[str]:
        runs_searches = self.design.question.mode == "searches"
        return [log_messages.KNOWN_COSTS, *[log_messages.COMPLETE_SEARCHES] * runs_searches]


def _measure_size(observed: Observations) -> Floats:
    """Grows with each outcome, and when outcomes are no longer blocked by an open assignment."""
    return (observed.seen.n + observed.prefix.n).sum(axis=-1) / 2


class RegretBoundRule(ReviewedRule[BestStrategyHypotheses]):
    def create_state(self, runs: int) -> ProcedureState:
        arms, costs = len(self.hypotheses.arms), self.hypotheses.structure.costs
        cheapest_first = _pack_strategy(Order(tuple(np.argsort(costs, kind="stable").tolist())))
        return {
            "reviews": np.zeros(runs, np.int64),
            "reviewed_size": np.full(runs, -1.0),
            "next_size": np.zeros(runs),
            "strategy": np.tile(cheapest_first, (runs, 1)),
            "rival": np.tile(cheapest_first, (runs, 1)),
            "expected_cost": np.full(runs, np.nan),
            "bound": np.full(runs, np.inf),
            "shares": np.full((runs, arms), 1 / arms),
        }

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        bound, epsilon = state["bound"], self.hypotheses.epsilon
        verdict = np.where(bound <= epsilon, 0, NONE)
        # The bound falls about as the root of the sample size.
        progress = (epsilon / np.maximum(bound, epsilon)) ** 2
        return Evaluation(verdict, np.full_like(verdict, NONE), progress)

    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        delta = self.hypotheses.delta / (2 * len(self.hypotheses.arms))
        return Intervals.from_mixture(Mixture(self.hypotheses.family, 0.5), delta, observed)

    def is_review_due(self, state: ProcedureState, observed: Observations, is_last: bool) -> Bools:
        size = _measure_size(observed)
        return size != state["reviewed_size"] if is_last else size >= state["next_size"]

    def _estimate_probabilities(self, seen: SufficientStats) -> Floats:
        hypotheses = self.hypotheses
        prior = np.nan_to_num(hypotheses.structure.probabilities[hypotheses.unknown], nan=0.5)
        return (seen.total + _PRIOR_SAMPLES * prior) / (seen.n + _PRIOR_SAMPLES)

    def extrapolate_review(self, state: ProcedureState, observed: Observations) -> VerdictPredictor:
        """The bound is a width that falls as 1/√size, less the strategy's lead over its rival."""
        if not state["reviews"].item():
            return lambda _growth, shift: shift > 0
        hypotheses, seen = self.hypotheses, observed.seen.select_at(0)
        estimates, unknown = self._estimate_probabilities(seen), hypotheses.unknown
        errors = np.sqrt(estimates * (1 - estimates) / (seen.n + _PRIOR_SAMPLES))
        # Each row but the last moves one estimate by its standard error, towards ½.
        points = np.tile(hypotheses.fill_probabilities(estimates), (len(unknown) + 1, 1))
        points[np.arange(len(unknown)), unknown] += np.copysign(errors, 0.5 - estimates)
        own_costs, rival_costs = (
            compute_expected_cost(hypotheses.structure, unpack_strategy(state[name][0]), points)
            for name in ("strategy", "rival")
        )
        leads = rival_costs - own_costs
        lead, lead_error = max(leads[-1], 0), np.linalg.norm(leads[:-1] - leads[-1])
        size = max(_measure_size(observed).item(), 1)
        width = (state["bound"].item() + lead) * sqrt(max(state["reviewed_size"].item(), 1) / size)
        return lambda growth, shift: bool(
            width / sqrt(growth) - lead - shift * lead_error <= hypotheses.epsilon
        )

    def run_review(self, state: ProcedureState, observed: Observations) -> ProcedureState:
        hypotheses, seen = self.hypotheses, observed.seen.select_at(0)
        structure, box = hypotheses.structure, self.compute_intervals(state, observed)
        estimates = self._estimate_probabilities(seen)
        p, lower, upper = map(
            hypotheses.fill_probabilities, (estimates.clip(box.lower, box.upper), *box[:2])
        )
        current = solve_structure(structure, p, _SOLVER_SECONDS)
        corner_sampler = draw_corners_v1 if hypotheses.version == 1 else draw_corners
        regret = compute_regret_bound(
            structure, current.strategy, lower, upper, _SOLVER_SECONDS, corner_sampler
        )
        rival = solve_structure(structure, regret.worst_corner, _SOLVER_SECONDS).strategy
        shares = self._compute_shares(current.strategy, rival, p, regret.worst_corner, seen.n)
        size = _measure_size(observed).item()
        growth = np.clip(regret.bound / hypotheses.epsilon, *_GROWTH)
        result = {
            "reviews": state["reviews"][0] + 1,
            "reviewed_size": size,
            "next_size": max(size * growth, size + len(hypotheses.arms)),
            "strategy": _pack_strategy(current.strategy),
            "rival": _pack_strategy(rival),
            "expected_cost": float(current.expected_cost),
            "bound": float(regret.bound),
            # The worst corner changes often, and earlier ones soon matter again.
            "shares": (state["shares"][0] + shares) / 2,
        }
        return {name: np.array([value]) for name, value in result.items()}

    def _compute_shares(
        self, current: Strategy, rival: Strategy, p: Floats, worst: Floats, counts: Floats
    ) -> Floats:
        """The split of samples that shrinks the regret at the `worst` corner fastest.

        An arm adds about a/√count to it, and the sum of those is least with counts ∝ a^(2/3).
        """
        structure, unknown = self.hypotheses.structure, self.hypotheses.unknown
        points = np.tile(worst, (len(unknown) + 1, 1))
        points[np.arange(len(unknown)), unknown] = p[unknown]
        costs = [compute_expected_cost(structure, each, points) for each in (current, rival)]
        regrets = costs[0] - costs[1]
        added = np.maximum(regrets[-1] - regrets[:-1], 0)
        weights = (added * np.sqrt(counts + 1)) ** (2 / 3) + TINY
        return (1 - _EXPLORATION) * weights / weights.sum() + _EXPLORATION / len(unknown)

    def serialize_strategy(self, state: ProcedureState, name: str) -> Json:
        return serialize_strategy(self.hypotheses.structure, unpack_strategy(state[name][0]))

    def build_findings(self, state: ProcedureState) -> Json:
        if not state["reviews"].item():
            return {}
        return {
            "strategy": self.serialize_strategy(state, "strategy"),
            "expected_cost": state["expected_cost"].item(),
            "regret_bound": state["bound"].item(),
        }


class ShortfallSampler(Sampler):
    """Makes up each arm's shortfall from its share of the samples at the next review."""

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        counts = observed.seen.n + observed.open
        total = np.maximum(state["next_size"], counts.sum(axis=-1) * _GROWTH[0] + len(positions))
        shortfalls = np.maximum(state["shares"] * total[:, None] - counts, 0)
        return sampling.sample_by_weight(shortfalls, streams, positions)


@dataclass(frozen=True)
class SearchProcedure(ReviewedProcedure):
    """An assignment is a whole search, which may observe every arm once."""

    rule: RegretBoundRule


def build_procedure(design: Design[BestStrategyQuestion], version: int) -> Procedure:
    sampler = UniformSampler() if design.sampling.rule == "uniform" else ShortfallSampler()
    kind = SearchProcedure if design.question.mode == "searches" else ReviewedProcedure
    return kind(sampler, RegretBoundRule(BestStrategyHypotheses(design, version)))
