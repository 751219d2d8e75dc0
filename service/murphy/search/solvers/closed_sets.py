"""The best order of jobs under any precedence (Simon and Kadane's problem, which is NP-hard).

A dynamic programme over the sets of jobs that can be done first. Two exchanges prune it:

- A ready job of least rank among all that remain goes next: no run before it has a lower rank.
- A job j without successors does not go next while a ready job i has a lower rank. In an order
  j, X, i, either X ranks below j and j gains by moving behind i, or i gains by moving to the front.

Ties may be broken in any fixed way, since the optimum is continuous in costs and probabilities.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from murphy.search.solvers.blocks import Block, Members
from murphy.search.solvers.jobs import Jobs

MAX_CHOICES = 24  # each subset of the choices tends to be a state
MIN_TIMED_LAYER_SIZE = 1000  # smaller layers are too fast to time
MAX_BYTES = 400_000_000
STATE_BYTES = 400  # besides its two bit sets


class Prefix(NamedTuple):
    cost: float
    survival: float
    ready: int
    members: Members


def solve_closed_sets(jobs: Jobs, deadline: float) -> Block | None:
    """None if the state count exceeds the time or memory limit."""
    # Bits follow rank, so the lowest bit of a set is its best job.
    ranked = sorted(range(len(jobs.blocks)), key=lambda job: jobs.blocks[job].rank)
    bit = {job: i for i, job in enumerate(ranked)}
    blocks = [jobs.blocks[job] for job in ranked]
    predecessors = [sum(1 << bit[other] for other in jobs.predecessors[job]) for job in ranked]
    successors: list[list[int]] = [[] for _ in ranked]
    for job in ranked:
        for other in jobs.predecessors[job]:
            successors[bit[other]].append(bit[job])
    has_successors = sum(1 << job for job, later in enumerate(successors) if later)
    sources = sum(1 << job for job, earlier in enumerate(predecessors) if not earlier)
    max_states = MAX_BYTES // (STATE_BYTES + len(blocks) // 3)

    layer = {(1 << len(blocks)) - 1: Prefix(0.0, 1.0, sources, ())}
    state_count = 0
    for layers_left in reversed(range(len(blocks))):
        started = time.monotonic()
        next_layer: dict[int, Prefix] = {}
        for remaining, (cost, survival, ready, members) in layer.items():
            choices = ready & remaining & -remaining or ready & (has_successors | -ready)
            if (
                choices.bit_count() > MAX_CHOICES
                or state_count + len(next_layer) > max_states
                or time.monotonic() > deadline
            ):
                return None
            for job in _iter_set_bits(choices):
                block, rest = blocks[job], remaining ^ 1 << job
                total = cost + survival * block.cost
                existing = next_layer.get(rest)
                if existing is None:
                    released = sum(1 << j for j in successors[job] if not predecessors[j] & rest)
                    now_ready = ready & rest | released
                elif total < existing.cost:
                    now_ready = existing.ready
                else:
                    continue
                next_survival = survival * (1 - block.p_stop)
                next_layer[rest] = Prefix(total, next_survival, now_ready, (members, block.members))
        # A growing layer seldom shrinks fast: return early if this rate predicts a timeout.
        now = time.monotonic()
        is_growing = len(next_layer) > max(len(layer), MIN_TIMED_LAYER_SIZE)
        if is_growing and now + (now - started) * layers_left / 2 > deadline:
            return None
        layer = next_layer
        state_count += len(layer)
    return Block(layer[0].cost, 1 - layer[0].survival, layer[0].members)


def _iter_set_bits(mask: int) -> Iterator[int]:
    while mask:
        highest = mask.bit_length() - 1
        yield highest
        mask ^= 1 << highest
