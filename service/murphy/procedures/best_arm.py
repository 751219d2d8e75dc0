"""Which arm is best, give or take ε?"""

from math import log

import numpy as np

from murphy import log_messages
from murphy.design import Design
from murphy.procedures.allocation import AllocationProcedure, AllocationRule, Allocator
from murphy.procedures.comparison import (
    EXPECTED_EFFECT_SHARE,
    ComparisonHypotheses,
    ComparisonQuestion,
    is_allocated,
    tests_pooled_means,
)
from murphy.procedures.interfaces import (
    MAX_PROJECTED_LEADERS,
    NONE,
    Evaluation,
    Oracle,
    Procedure,
    ProcedureState,
    list_contrast_directions,
)
from murphy.procedures.move_comparison import MoveComparison, MoveSampler, create_move_mixture
from murphy.procedures.periods import PeriodProcedure
from murphy.procedures.pooled_means import PooledMeansRule, build_pooled_procedure
from murphy.procedures.scoring import ScoreBlock
from murphy.stats.allocations import Estimates, compute_allocation, compute_comparator_weights
from murphy.stats.arrays import ABOVE, Bools, Floats, Ints, max_over_time
from murphy.stats.betting import BetMixture
from murphy.stats.contrasts import OneVsRestContrasts, PairwiseContrasts
from murphy.stats.observations import Observations
from murphy.stats.oracles import solve_maximin_oracle
from murphy.stats.trees import Forest

# To win by ε an arm must be a candidate (stored as "seats"), scored against every other arm. With
# more arms than slots, leaders take slots as the test runs, so that memory is linear in the arms.
_MAX_SLOTS = 24
# One more slot opens for each doubling of the data, so they last for millions of outcomes an arm.
_INITIAL_SLOTS = 2
# A candidate that trails the leader by less than this share of ε is kept.
_MAX_TRAILING_SHARE = 0.2
_MAX_ARMS_FOR_GRID = 10
_TOLERANCE_SHARE = 0.6
# With ε added, a good candidate leads its rivals by about this multiple of ε.
_TYPICAL_LEAD = 1.3


class BestArmQuestion(ComparisonQuestion, frozen=True, tag="best_arm"):
    verdicts = ("winner",)


class BestArmHypotheses(ComparisonHypotheses):
    @property
    def _best(self) -> str:
        return "highest" if self.side == ABOVE else "lowest"

    def describe_question(self) -> str:
        return self.format_question(f"Which of {len(self.arms)} arms has the {self._best} mean")

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        text = log_messages.NEAR_BEST_ARM_CLAIM if self.epsilon else log_messages.BEST_ARM_CLAIM
        return text.format(arm=answer, best=self._best, epsilon=self.epsilon)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        scores = self.side * means
        return bool(scores[answer] + self.epsilon < scores.max())

    def solve_oracle(self, means: Floats) -> Oracle | None:
        groups = [[arm] for arm in range(len(self.arms))]
        solution = solve_maximin_oracle(self.family, groups, means, self.epsilon, self.side)
        return solution and Oracle(*solution)

    def list_decisive_directions(self, means: Floats) -> list[Floats]:
        leaders = np.argsort(-self.side * means, kind="stable")[:MAX_PROJECTED_LEADERS]
        return list_contrast_directions(np.arange(len(means)) == leaders[:, np.newaxis], self.side)

    def list_assumptions(self) -> list[str]:
        return [] if self.epsilon else [log_messages.NO_BEST_TIE]


class AllocatedBestArmRule(AllocationRule[BestArmHypotheses]):
    def __init__(self, hypotheses: BestArmHypotheses) -> None:
        super().__init__(hypotheses)
        arms, scorer = len(hypotheses.arms), self.scorer
        self.slot_count = min(arms, _MAX_SLOTS) if hypotheses.epsilon else 0
        bets = BetMixture.from_grid(self.effect, EXPECTED_EFFECT_SHARE)
        blocks = [ScoreBlock(arms, bets, self._build_one_vs_rest)]
        if hypotheses.epsilon:
            pairs = ScoreBlock(self.slot_count * arms, self._create_pair_bets(), self._build_pairs)
            blocks.append(pairs)
            scorer.log_threshold += log(2)
            self._pair_threshold = scorer.log_threshold + log(min(arms - 1, self.slot_count))
        scorer.set_blocks(blocks)

    def _create_pair_bets(self) -> BetMixture:
        lead = _TYPICAL_LEAD * self.tolerance
        if len(self.hypotheses.arms) > _MAX_ARMS_FOR_GRID:
            return BetMixture.from_effect(lead)
        effect = self.tolerance + self.effect if self.effect else lead
        return BetMixture.from_grid(effect, _TOLERANCE_SHARE)

    def _build_one_vs_rest(self, parameters: ProcedureState) -> OneVsRestContrasts:
        return OneVsRestContrasts(parameters["probabilities"], parameters["comparator"])

    def _build_pairs(self, parameters: ProcedureState) -> PairwiseContrasts:
        candidates = parameters["seats"].repeat(len(self.scorer.arms), axis=-1)
        rivals = np.tile(self.scorer.arms, self.slot_count)
        return PairwiseContrasts(parameters["probabilities"], candidates, rivals, -self.tolerance)

    def create_state(self, runs: int) -> ProcedureState:
        return super().create_state(runs) | {
            # The arms that each candidate has beaten, with its ε.
            "passed": np.zeros((runs, self.slot_count, len(self.scorer.arms)), bool),
        }

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        scorer = self.scorer
        evidence = [max_over_time(each) for each in scorer.compute_log_evidence(state, observed)]
        ready = scorer.find_ready_arms(observed)
        against = np.where(ready, evidence[0] / scorer.log_threshold, 0.0)
        against = np.where(state["live"], against, np.inf)
        winner = against.argmin(axis=-1)
        is_winner = scorer.arms == winner[:, np.newaxis]
        # If drift has every arm beaten at some time, the least beaten stays.
        state["live"] = (against < 1.0) | is_winner
        # An arm wins when every other is ruled out.
        progress = np.where(is_winner, np.inf, against).min(axis=-1)
        if self.slot_count:
            candidate, by_tolerance = self._find_best_candidate(state, evidence[1], ready, against)
            winner = np.where(by_tolerance > progress, candidate, winner)
            progress = np.maximum(progress, by_tolerance)
        if progress.max() < 1:
            return Evaluation.from_progress(progress)
        verdict, answer = (np.where(progress >= 1, each, NONE) for each in (0, winner))
        return Evaluation(verdict, answer, progress.clip(0, 1))

    def _find_best_candidate(
        self, state: ProcedureState, evidence: Floats, ready: Bools, against: Floats
    ) -> tuple[Ints, Floats]:
        """The candidate that is nearest to winning with its ε, and its progress."""
        candidates, runs = state["seats"], np.arange(len(against))
        cells = runs[:, np.newaxis], candidates
        pairs = evidence.reshape(state["passed"].shape) / self._pair_threshold
        if not self.scorer.is_exact:
            pairs *= ready[:, np.newaxis] & ready[cells][..., np.newaxis]
        state["passed"] = state["passed"] | (pairs >= 1.0)
        np.maximum(pairs, 1.0, out=pairs, where=state["passed"])
        # Each rival must be ruled out, or beaten by the candidate.
        by_rival = np.maximum(against[:, np.newaxis], pairs)
        is_self = self.scorer.arms == candidates[..., np.newaxis]
        progress = np.where(is_self, np.inf, by_rival).min(axis=-1)
        progress = np.where((candidates >= 0) & state["live"][cells], progress, -np.inf)
        best = runs, progress.argmax(axis=-1)
        return candidates[best], progress[best]


class BestArmAllocator(Allocator[AllocatedBestArmRule]):
    parameter_names = (*Allocator.parameter_names, "comparator", "seats")

    def create_state(self, runs: int) -> ProcedureState:
        state, arms, slots = super().create_state(runs), self.rule.scorer.arms, self.rule.slot_count
        candidates = np.tile(arms if slots == len(arms) else np.full(slots, NONE), (runs, 1))
        return state | {"comparator": state["probabilities"].copy(), "seats": candidates}

    def _choose_candidate(self, candidates: Ints, means: Floats, size: Floats) -> tuple[Ints, Ints]:
        """The arm to favour, and the candidates, with the leader added if necessary."""
        runs, leader, slots = np.arange(len(size)), means.argmax(axis=-1), self.rule.slot_count
        candidate_means = np.where(candidates >= 0, means[runs[:, np.newaxis], candidates], -np.inf)
        min_mean = means.max(axis=-1) - _MAX_TRAILING_SHARE * self.rule.tolerance
        is_kept = candidate_means.max(axis=-1) >= min_mean
        used = (candidates >= 0).sum(axis=-1)
        has_slot = used < np.minimum(_INITIAL_SLOTS + np.log2(size / means.shape[-1]), slots)
        favourite = np.where(is_kept, candidates[runs, candidate_means.argmax(axis=-1)], leader)
        is_new = (has_slot & ~is_kept)[:, np.newaxis] & (np.arange(slots) == used[:, np.newaxis])
        return favourite, np.where(is_new, leader[:, np.newaxis], candidates)

    def plan_allocation(
        self, state: ProcedureState, estimates: Estimates, size: Floats
    ) -> ProcedureState:
        live, candidates = state["live"], state["seats"]
        means = np.where(live, estimates.means, -np.inf)
        favourite = leader = means.argmax(axis=-1)
        rivals: Bools = live
        if self.rule.slot_count:
            favourite, candidates = self._choose_candidate(candidates, means, size)
            is_favourite = candidates == favourite[:, np.newaxis]
            rivals = live & ~(state["passed"] & is_favourite[..., np.newaxis]).any(axis=1)
        log_probs = estimates.compute_log_win_probability(favourite, self.rule.tolerance)
        shares = self.constrain_shares(compute_allocation(favourite, log_probs, rivals, live))
        over_leader = estimates.compute_log_win_probability(leader)
        comparator = compute_comparator_weights(over_leader, shares, live)
        return {"probabilities": shares, "comparator": comparator, "seats": candidates}


class PooledBestArmRule(PooledMeansRule[BestArmHypotheses]):
    """The best move in a tree whose moves are the arms."""

    def __init__(self, hypotheses: BestArmHypotheses) -> None:
        super().__init__(hypotheses)
        has_effect, arms = hypotheses.effect, Forest(range(len(hypotheses.arms)))
        mixture = self.create_pair_mixture() if has_effect else create_move_mixture(hypotheses)
        self.comparison = MoveComparison(hypotheses, mixture, arms, hypotheses.side)

    def create_state(self, runs: int) -> ProcedureState:
        return self.comparison.create_state(runs)

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        return self.comparison.evaluate_evidence(state, observed)

    def find_active_arms(self, state: ProcedureState) -> Bools:
        # With ε, a beaten arm may still be the best.
        return ~state["beaten"] | (self.hypotheses.epsilon > 0)

    def is_undecidable(self, state: ProcedureState, observed: Observations, closed: Bools) -> bool:
        """An open arm's interval may shrink to any of its points. A closed arm's stays as it is."""
        bounds = np.array(self.compute_intervals(state, observed)[:2])
        lower, upper = np.sort(self.hypotheses.side * bounds, axis=0)
        as_winner, as_rival = np.where(closed, [lower, upper], [upper, lower])
        rivals = np.where(np.eye(len(closed), dtype=bool), -np.inf, as_rival).max(axis=-1)
        return not (as_winner + self.hypotheses.epsilon > rivals).any()


def _build_pooled_rule(design: Design, version: int) -> PooledBestArmRule:
    return PooledBestArmRule(BestArmHypotheses(design, version))


def build_procedure(design: Design[BestArmQuestion], version: int) -> Procedure:
    if tests_pooled_means(design, version):
        pooled = _build_pooled_rule(design, version)
        return build_pooled_procedure(pooled, MoveSampler(pooled.comparison))
    rule = AllocatedBestArmRule(BestArmHypotheses(design, version))
    kind = AllocationProcedure if is_allocated(design) else PeriodProcedure
    return kind(BestArmAllocator(rule), rule, _build_pooled_rule)
