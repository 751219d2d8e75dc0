"""Comparisons whose arms are independent draws from a published allocation."""

from abc import abstractmethod
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from murphy import log_messages
from murphy.design import Design, Sampling, Stopping
from murphy.procedures.comparison import ComparisonHypotheses, ComparisonRule, Lifts
from murphy.procedures.interfaces import (
    Procedure,
    ProcedureState,
    Sampler,
    StoppingRule,
    replace_runs,
)
from murphy.procedures.interval_scoring import IntervalScorer
from murphy.procedures.scoring import OPENING_OUTCOMES, RATE_VARIANCE, Scorer
from murphy.stats import sampling
from murphy.stats.allocations import Estimates, apply_min_shares
from murphy.stats.arrays import Floats, Ints
from murphy.stats.checked_families import MIN_NORMAL_OUTCOMES
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams

# A new allocation for each tenth more data makes about 24 for each tenfold.
_GROWTH = 1.1
_MIN_STEP = 10
_PRIOR_OUTCOMES = 3.0


class AllocationRule[H: ComparisonHypotheses](ComparisonRule[H]):
    def __init__(self, hypotheses: H) -> None:
        super().__init__(hypotheses)
        self.scorer = (Scorer if hypotheses.version == 1 else IntervalScorer)(hypotheses)
        self.guarantee = "exact" if self.scorer.is_exact else "asymptotic"
        # In the scorer's units.
        self.tolerance = hypotheses.epsilon / self.scorer.unit
        self.effect = hypotheses.effect and hypotheses.effect / self.scorer.unit

    def create_state(self, runs: int) -> ProcedureState:
        return {"live": np.ones((runs, len(self.hypotheses.arms)), bool)}

    def compute_lifts(self, state: ProcedureState, observed: Observations) -> Lifts:
        return self.scorer.compute_lifts(state, observed)

    def get_guarantee(self, observed: Observations) -> str:
        return self.guarantee

    def list_assumptions(self, observed: Observations) -> list[str]:
        by_caller = self.hypotheses.design.assigned_by == "caller"
        family = log_messages.describe_family(self.hypotheses.design.outcome)
        return [
            log_messages.INDEPENDENT,
            log_messages.SENT_BY_PERIOD if by_caller else log_messages.RANDOMISED,
            log_messages.DRIFT_ALLOWED,
            family if self.scorer.is_exact else log_messages.APPROXIMATELY_NORMAL,
            *self.hypotheses.list_assumptions(),
        ]

    def describe_unusable_data(self, observed: Observations) -> str | None:
        if observed.unmeasured.any() and (detail := super().describe_unusable_data(observed)):
            return detail
        blocked = ~self.scorer.find_ready_arms(observed) & (observed.seen.n >= MIN_NORMAL_OUTCOMES)
        if not blocked.any():
            return None
        return (
            "The outcomes are too skewed or too alike for arm "
            f"{self.hypotheses.arms[blocked.argmax()]}'s to count as normal yet. Send more, or use "
            "the bounded family."
        )


class Allocator[R: AllocationRule[Any]](Sampler):
    """Publishes allocations: probabilities, with the parameters that score their outcomes."""

    parameter_names: tuple[str, ...] = ("version", "probabilities", "centre", "variance", "opening")

    def __init__(self, rule: R) -> None:
        self.rule = rule
        self.hypotheses: ComparisonHypotheses = rule.hypotheses
        rule.scorer.opening_parameters = self.get_parameters(self.create_state(1))

    def create_state(self, runs: int) -> ProcedureState:
        arms = len(self.hypotheses.arms)
        return {
            "version": np.ones(runs, np.int64),
            "probabilities": self.constrain_shares(np.full((runs, arms), 1 / arms)),
            "centre": np.full(runs, self.rule.scorer.initial_centre),
            "variance": np.full(runs, RATE_VARIANCE),
            "opening": np.ones(runs, bool),
            # The outcomes and active arms when the allocation was published.
            "published_size": np.zeros(runs),
            "published_live": np.full(runs, arms),
        }

    def get_parameters(self, state: ProcedureState) -> ProcedureState:
        return {name: state[name] for name in self.parameter_names}

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        return sampling.sample_by_weight(state["probabilities"], streams, positions)

    def constrain_shares(self, adaptive: Floats) -> Floats:
        if self.hypotheses.split is None:
            return apply_min_shares(adaptive, self.hypotheses.min_shares)
        return np.tile(self.hypotheses.split, (len(adaptive), 1))

    @abstractmethod
    def plan_allocation(
        self, state: ProcedureState, estimates: Estimates, size: Floats
    ) -> ProcedureState:
        """The question's own parameters of a new allocation, with its "probabilities"."""

    def update_allocation(self, state: ProcedureState, observed: Observations) -> None:
        """After each evaluation, binding or not: create a new allocation where one is due."""
        scorer = self.rule.scorer
        stats = scorer.select_stats(observed)
        size, live = stats.n.sum(axis=-1), state["live"].sum(axis=-1)
        before = state["published_size"]
        has_grown = size >= np.maximum(before * _GROWTH, before + _MIN_STEP)
        due = (has_grown | (live != state["published_live"])) & (size >= OPENING_OUTCOMES)
        if not (runs := due.nonzero()[0]).size:
            return
        seen = stats.select_at(runs)
        scale, weight = scorer.estimate_scale(seen), seen.n + _PRIOR_OUTCOMES
        prior_total = _PRIOR_OUTCOMES * scale.centre[:, np.newaxis]
        estimates = Estimates(
            (seen.n * scorer.normalize_means(seen.mean) + prior_total) / weight,
            scale.variance[:, np.newaxis] / weight,
        )
        part = {name: array[runs] for name, array in state.items() if "scores" not in name}
        published = self.plan_allocation(part, estimates, size[runs]) | scale._asdict()
        published |= {
            "version": part["version"] + 1,
            "published_size": size[runs],
            "published_live": live[runs],
        }
        replace_runs(state, runs, published)


@dataclass(frozen=True)
class AllocationProcedure(Procedure):
    sampler: Allocator[Any]
    rule: AllocationRule[Any]
    build_pooled_rule: Callable[[Design, int], StoppingRule]

    def create_state(self, runs: int) -> ProcedureState:
        names = "scores", "prefix_scores"
        scores = {name: self.rule.scorer.create_scores(runs) for name in names}
        return scores | super().create_state(runs)

    def upgrade_state(self, earlier: ProcedureState) -> ProcedureState:
        """The allocation stays. The scores must be summed again."""
        scores = {name: each for name, each in self.create_state(1).items() if "scores" in name}
        kept = {name: each for name, each in earlier.items() if "scores" not in name}
        return kept | scores | self.rule.create_state(1)

    @cached_property
    def fallback_rule(self) -> StoppingRule:
        """The same comparison on pooled means, for traffic that may not match its allocation."""
        design = replace(
            self.design, assigned_by="caller", sampling=Sampling("uniform"), stopping=Stopping()
        )
        return self.build_pooled_rule(design, self.hypotheses.version)
