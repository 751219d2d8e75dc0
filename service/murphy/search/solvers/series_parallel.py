"""The best order of jobs under forest or series-parallel precedence (Garey).

Each job becomes an edge between two vertices. Edges in parallel or in series merge into one that
carries blocks in ascending rank; the precedence is series-parallel when a single edge remains.
"""

from bisect import insort
from collections import Counter, defaultdict

from murphy.search.solvers.blocks import Block, join_blocks
from murphy.search.solvers.jobs import Jobs

START, END = 0, -1


def solve_series_parallel(jobs: Jobs) -> Block | None:
    """None if the precedence has another shape."""
    vertices = {frozenset[int](): START}
    tails = [vertices.setdefault(frozenset(group), len(vertices)) for group in jobs.predecessors]
    if any(count > 1 for count in Counter(job for group in vertices for job in group).values()):
        return None
    heads = {job: vertex for group, vertex in vertices.items() for job in group}

    outgoing: defaultdict[int, dict[int, list[Block]]] = defaultdict(dict)
    incoming: defaultdict[int, set[int]] = defaultdict(set)

    def add_edge(tail: int, head: int, blocks: list[Block]) -> None:
        outgoing[tail][head] = _merge_parallel(outgoing[tail].get(head, []), blocks)
        incoming[head].add(tail)

    for job, block in enumerate(jobs.blocks):
        add_edge(tails[job], heads.get(job, END), [block])
    stack = list(vertices.values())
    while stack:
        middle = stack.pop()
        if len(incoming[middle]) == len(outgoing[middle]) == 1:
            tail = incoming[middle].pop()
            head, later = outgoing[middle].popitem()
            incoming[head].remove(middle)
            add_edge(tail, head, _merge_series(outgoing[tail].pop(middle), later))
            stack += tail, head
    return join_blocks(*outgoing[START][END]) if outgoing[START].keys() == {END} else None


def _merge_parallel(left: list[Block], right: list[Block]) -> list[Block]:
    shorter, longer = sorted((left, right), key=len)
    for block in shorter:
        insort(longer, block, key=lambda block: block.rank)
    return longer


def _merge_series(earlier: list[Block], later: list[Block]) -> list[Block]:
    """Join blocks at the boundary until ranks increase strictly, so sorting keeps precedence."""
    boundary, used = earlier.pop(), 0
    while True:
        if earlier and earlier[-1].rank >= boundary.rank and used:
            boundary = join_blocks(earlier.pop(), boundary)
        elif used < len(later) and boundary.rank >= later[used].rank:
            boundary = join_blocks(boundary, later[used])
            used += 1
        else:
            break
    earlier.append(boundary)
    # Reuse the longer list, so that a deep chain is not copied at every link.
    if len(earlier) < len(later):
        later[:used] = earlier
        return later
    earlier += later[used:]
    return earlier
