"""Blocks: sequences of experiments that run until one of them stops the search.

Swapping two adjacent blocks reduces the cost exactly when it puts the lower rank first.
"""

import math
from typing import NamedTuple

from murphy.search.model import Order, Structure

# Nested, so that joining two blocks takes constant time.
type Members = int | tuple[Members, ...]


class Block(NamedTuple):
    cost: float  # expected, once the block starts
    p_stop: float  # that it ends the search
    members: Members

    @property
    def rank(self) -> float:
        return compute_rank(self.cost, self.p_stop)


def compute_rank(cost: float, p_stop: float) -> float:
    return cost / p_stop if p_stop else math.inf


def join_blocks(*blocks: Block) -> Block:
    cost, p_stop, reach_probability = 0.0, 0.0, 1.0
    for block in blocks:
        cost += reach_probability * block.cost
        p_stop += reach_probability * block.p_stop
        reach_probability *= 1 - block.p_stop
    return Block(cost, min(p_stop, 1.0), tuple(block.members for block in blocks))


def build_order(structure: Structure, members: Members) -> Order:
    """The members in order, then the other experiments, which the search never reaches."""
    experiments: list[int] = []
    stack = [members]
    while stack:
        member = stack.pop()
        if isinstance(member, tuple):
            stack.extend(reversed(member))
        else:
            experiments.append(member)
    unused = set(range(len(structure.ids))).difference(experiments)
    return Order((*experiments, *sorted(unused)))
