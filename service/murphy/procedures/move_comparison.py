"""Comparing the moves at a tree's root, which are the arms themselves if the tree is flat."""

from math import log
from typing import NamedTuple

import numpy as np

from murphy.errors import ValidationError
from murphy.procedures.interfaces import (
    NONE,
    Evaluation,
    Hypotheses,
    ProcedureState,
    Sampler,
    replace_runs,
)
from murphy.stats import tree_sampling
from murphy.stats.arrays import Bools, Floats, Ints, Side
from murphy.stats.evidence import Mixture
from murphy.stats.families import Gaussian
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams
from murphy.stats.tree_stopping import MAX_UNDECIDED_PROGRESS, MoveRule, TreeRule
from murphy.stats.trees import Forest

# A comparison is slow, so it waits for the data to grow by a tick, or by several while every
# comparison is far from its end. Ticks are the same for all runs, which then compare together.
_TICK = log(1.005)
_MAX_TICKS = 24
_BATCH_SIZE = 16
# Minimax values are close together, so weight moves from the large bets (first) to medium ones.
_WEIGHT_FACTORS = np.array([1, 1, 0.15, 1, 2, 2.8, 2.8, 2.2, 1.5])


def create_move_mixture(hypotheses: Hypotheses) -> Mixture:
    """Each of two moves covers about half of the gap between them."""
    family, effect = hypotheses.family, hypotheses.design.stopping.expected_effect
    has_scale = family.is_bounded or isinstance(family, Gaussian)
    if effect and not has_scale:
        raise ValidationError(
            "Remove expected_effect, which needs a known scale: a range or outcome.sigma.",
            ["stopping", "expected_effect"],
        )
    tolerance = has_scale * hypotheses.epsilon / 2
    mixture = Mixture(family, family.default_level, tolerance, effect and effect / 2)
    if not effect:
        weights = np.exp(mixture.log_weights)
        weights[: len(_WEIGHT_FACTORS)] *= _WEIGHT_FACTORS
        mixture.log_weights = np.log(weights / weights.sum())
    return mixture


class Ranking(NamedTuple):
    """By the sample means. `middle` and `gap` are scores, with ε added to the leader's."""

    leader: Ints
    rivals: Bools  # the moves that the leader has yet to beat
    middle: Floats
    gap: Floats


class MoveComparison:
    def __init__(self, hypotheses: Hypotheses, mixture: Mixture, moves: Forest, side: Side) -> None:
        self.forest, self.side, self.epsilon = moves, side, hypotheses.epsilon
        self.test = MoveRule(TreeRule(mixture, hypotheses.delta, moves), side, self.epsilon)
        self._max_size = hypotheses.design.stopping.max_observations or np.inf
        self._moves = np.arange(len(moves.roots))

    def create_state(self, runs: int) -> ProcedureState:
        return {
            "leader": np.zeros(runs, np.int64),
            "beaten": np.zeros((runs, len(self._moves)), bool),  # by that leader
            "progress": np.zeros(runs),
            "next_tick": np.zeros(runs, np.int64),
            # Outcomes and open assignments at the last evaluation.
            "size": np.zeros(runs),
            "open": np.zeros(runs),
        }

    def rank_moves(self, state: ProcedureState, observed: Observations) -> Ranking:
        seen = observed.seen
        means = seen.mean
        if np.count_nonzero(seen.n) < seen.n.size:
            pooled = seen.total.sum(axis=-1) / np.maximum(seen.n.sum(axis=-1), 1)
            means = np.where(seen.n > 0, means, pooled[:, np.newaxis])
        scores = self.side * self.forest.compute_root_values(means)
        leader, beaten = scores.argmax(axis=-1), state["beaten"]
        if np.count_nonzero(beaten):
            has_won = beaten.sum(axis=-1) == len(self._moves) - 1
            leader = np.where(has_won, state["leader"], leader)
            beaten = beaten & ((leader == state["leader"]) & ~has_won)[:, np.newaxis]
        rivals = (self._moves != leader[:, np.newaxis]) & ~beaten
        second = np.where(rivals, scores, -np.inf).max(axis=-1)
        gap = scores.max(axis=-1) + self.epsilon - second
        return Ranking(leader, rivals, second + gap / 2, gap)

    def _is_due(self, state: ProcedureState, size: Floats, pending: Floats, tick: Ints) -> Bools:
        """Besides the schedule, compare whenever this may be the caller's last request."""
        added = size - state["size"]
        is_repeat = (added == 0) & (pending == state["open"])
        is_batch = (added >= _BATCH_SIZE) | (state["open"] - pending >= _BATCH_SIZE)
        return (tick >= state["next_tick"]) | is_repeat | is_batch | (size >= self._max_size)

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        size, pending = observed.seen.n.sum(axis=-1), observed.open.sum(axis=-1)
        # One late outcome can release many others, so the settled prefix counts too.
        tick = (np.log1p(size + observed.prefix.n.sum(axis=-1)) / _TICK).astype(np.int64)
        (runs,) = (self._is_due(state, size, pending, tick) & (state["progress"] < 1)).nonzero()
        state["size"], state["open"] = size, pending
        if runs.size:
            before = {name: array[runs] for name, array in state.items()}
            after = self._compare_moves(before, observed.select_at(runs), tick[runs])
            replace_runs(state, runs, after)
        won = state["progress"] >= 1
        winner = np.where(won, state["leader"], NONE)
        return Evaluation(np.where(won, 0, NONE), winner, state["progress"])

    def _compare_moves(
        self, state: ProcedureState, observed: Observations, tick: Ints
    ) -> ProcedureState:
        leader, rivals, middle, gap = self.rank_moves(state, observed)
        lower, upper = self.test.compare_moves(observed, leader, rivals, middle, gap)
        rivals &= ~(lower >= self.test.log_threshold)
        progress = (upper / self.test.log_threshold).clip(0, MAX_UNDECIDED_PROGRESS)
        nearest = np.where(rivals, progress, 0).max(axis=-1)
        return {
            "leader": leader,
            "beaten": ~rivals & (self._moves != leader[:, np.newaxis]),
            "progress": np.where(rivals, progress, 1).min(axis=-1),
            "next_tick": tick + 1 + (_MAX_TICKS * (1 - nearest) ** 2).astype(np.int64),
        }


class MoveSampler(Sampler):
    """Murphy sampling, at the level midway between the leader and its best rival."""

    def __init__(self, comparison: MoveComparison) -> None:
        self._comparison = comparison

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        comparison = self._comparison
        family, forest, side = comparison.test.family, comparison.forest, comparison.side
        leader, rivals, middle, _ = comparison.rank_moves(state, observed)
        in_leader = forest.tree_of_leaf == leader[:, np.newaxis]
        levels = side * (middle[:, np.newaxis] - comparison.epsilon * in_leader)
        posterior = tree_sampling.compute_leaf_posterior(
            family, observed.seen, family.clip_to_interior(levels)
        )
        sampler = tree_sampling.TreeSampler(forest, posterior)
        return tree_sampling.sample_for_best_move(sampler, side, leader, rivals, streams, positions)
