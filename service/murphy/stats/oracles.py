"""The characteristic time T* and the oracle weights: what a test must cost, given the true means.

A verdict's time is the minimum total of counts n with Σ n·d(mean, other mean) ≥ 1 against every
alternative in which the verdict is wrong. T* is the minimum time of any correct verdict.
"""

import heapq
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import rel_entr

from murphy.stats.arrays import ABOVE, Floats, Side, flip_side
from murphy.stats.families import Family
from murphy.stats.separation import Separation, compute_divergences, solve_separation

# Below this a divergence is mostly rounding error, and its inverse is no feasible sample size.
_MIN_DIVERGENCE = 1e-14
# The search over correct moves stops after this much work, in pairs of leaves.
_MAX_WORK = 12_000
_WORK_PER_PROBLEM = 600


def compute_sample_size_bound(time: float, delta: float, correct_count: int = 1) -> float:
    """The fewest observations, on average, of any test with error at most δ.

    With one correct verdict it is T*·kl(δ, 1 − δ). With several, that holds only as δ → 0: the
    only guarantee is that one of them has probability at least (1 − δ)/`correct_count`.
    """
    probability = max((1 - delta) / correct_count, delta)
    return time * float(rel_entr(probability, delta) + rel_entr(1 - probability, 1 - delta))


def solve_threshold_oracle(
    family: Family, means: Floats, levels: Mapping[Side, float], some_side: Side
) -> tuple[float, Floats] | None:
    """For "some mean is on `some_side` of its level" against "all are on the other side of theirs".

    None if neither is true. Arms that tie for the extreme share their weight.
    """
    means = np.asarray(means, float)

    def compute_rates(side: Side) -> Floats:
        past = side * (means - levels[side]) > 0
        return np.where(past, compute_divergences(family, means, levels[side]), 0.0)

    some, every = compute_rates(some_side), compute_rates(flip_side(some_side))
    candidates = []
    if some.max() > _MIN_DIVERGENCE:
        extreme = some == some.max()
        candidates.append(extreme / (some.max() * extreme.sum()))
    if every.min() > _MIN_DIVERGENCE:
        candidates.append(1 / every)
    if not candidates:
        return None
    counts = min(candidates, key=np.sum)
    return float(counts.sum()), counts / counts.sum()


def solve_maximin_oracle(
    family: Family,
    groups: Sequence[Sequence[int]],
    means: Floats,
    epsilon: float,
    root_side: Side = ABOVE,
) -> tuple[float, Floats] | None:
    """For the best move, within ε, on a tree of depth at most two; a group is one move's leaves.

    None if the best moves tie at ε = 0, or no move can be wrong. Every leaf of the chosen move
    must be separated from each rival's worst leaf; a rival's other leaves get nothing. Where a
    problem is too large to solve exactly, the time errs low, so it still gives a lower bound.
    """
    if len(groups) < 2 or epsilon >= family.high - family.low:
        return None
    scores = root_side * np.asarray(means, float)
    # Each move's leaves from worst to best, and the moves from best to worst.
    moves = [np.asarray(group)[np.argsort(scores[list(group)], kind="stable")] for group in groups]
    moves.sort(key=lambda leaves: (-scores[leaves[0]], len(leaves)))
    worst = np.array([leaves[0] for leaves in moves])
    values = scores[worst]
    best_rival = np.r_[values[1], np.full(len(moves) - 1, values[0])]
    with_epsilon = np.clip(root_side * (values + epsilon), family.low, family.high)
    distinct = compute_divergences(family, root_side * best_rival, with_epsilon) > _MIN_DIVERGENCE
    # At the end of the range there is room for the tolerance on the rival's side only.
    rival_minus_epsilon = np.clip(root_side * (best_rival - epsilon), family.low, family.high)
    distinct |= (
        compute_divergences(family, root_side * values, rival_minus_epsilon) > _MIN_DIVERGENCE
    )
    correct = np.flatnonzero((values + epsilon > best_rival) & distinct).tolist()
    if not correct:
        return None
    work = 0

    def solve_batch(batch: list[int]) -> tuple[float, list[int], Separation]:
        """The time of a move that is as easy as any in the batch, rank by rank of its leaves."""
        nonlocal work
        size = min(len(moves[move]) for move in batch)
        own = np.max([scores[moves[move][:size]] for move in batch], axis=0)
        if np.array_equal(own, scores[moves[batch[0]]]):
            batch = batch[:1]
        rivals = np.delete(values, batch[0])
        work += _WORK_PER_PROBLEM + len(own) * len(rivals)
        result = solve_separation(family, own, rivals, epsilon, root_side)
        return result.time, batch, result

    # Branch and bound: with ε, a slightly worse move with fewer low leaves can be the cheapest.
    queue = [solve_batch(correct)]
    while len(queue[0][1]) > 1 and work < _MAX_WORK:
        batch = heapq.heappop(queue)[1]
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            heapq.heappush(queue, solve_batch(half))
    time, batch, result = queue[0]
    if len(batch) > 1:
        result = solve_batch(batch[:1])[2]
    counts = np.zeros(len(scores))
    counts[moves[batch[0]]] = result.own
    counts[np.delete(worst, batch[0])] = result.rivals
    return time, counts / counts.sum()
