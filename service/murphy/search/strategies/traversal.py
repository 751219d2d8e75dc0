"""Traversing a strategy: its first step, or all outcomes to build its graph."""

from collections.abc import Callable, Hashable, Mapping

from murphy.errors import ValidationError
from murphy.search.model import Graph, Node, Order, Strategy, Structure
from murphy.search.strategies.progress import GoalTracker, Progress, StepBudget, sort_by_precedence


class _OrderInterpreter:
    """Selects an order's next experiment from a search's progress."""

    def __init__(self, structure: Structure, order: Order, budget: StepBudget | None) -> None:
        self.tracker = GoalTracker(structure, budget)
        self.order = list(order.experiments)
        if not self.tracker.has_early_release:
            # Skipping an experiment then skips all its successors, so one sort serves every run.
            self.order = sort_by_precedence(structure, self.order)

    def select_step(self, progress: Progress, start: int = 0) -> tuple[int, int]:
        """The next step, and the position before which the order has nothing more to run."""
        tracker = self.tracker
        if (result := tracker.get_result(progress)) is not None:
            return result, start
        first = None
        for position in range(start, len(self.order)):
            experiment = self.order[position]
            if tracker.is_needed(progress, experiment):
                first = position if first is None else first
                if tracker.is_ready(progress, experiment):
                    tracker.budget.consume((position - start) / 8)
                    return experiment, first
        raise ValidationError("The order ends before the goal is decided.", tracker.budget.path)


def get_first_step(structure: Structure, strategy: Strategy) -> int:
    """An experiment, SUCCESS or FAILURE."""
    if isinstance(strategy, Graph):
        return strategy.root if strategy.root < 0 else strategy.nodes[strategy.root].experiment
    interpreter = _OrderInterpreter(structure, strategy, None)
    return interpreter.select_step(interpreter.tracker.start)[0]


def convert_to_graph(structure: Structure, strategy: Strategy, max_nodes: int) -> Graph | None:
    """None if the graph has more than `max_nodes` nodes or exceeds the step budget."""
    if isinstance(strategy, Graph):
        return strategy if len(strategy.nodes) <= max_nodes else None
    try:
        return expand_order(structure, strategy, StepBudget(), max_nodes)
    except ValidationError:
        return None


def expand_order(structure: Structure, order: Order, budget: StepBudget, max_nodes: float) -> Graph:
    interpreter = _OrderInterpreter(structure, order, budget)
    tracker = interpreter.tracker
    indices: dict[Hashable, int] = {}
    stack: list[tuple[int, Progress, int, int]] = []

    def add_node(progress: Progress, start: int) -> int:
        step, start = interpreter.select_step(progress, start)
        if step < 0:
            return step
        key = (step, progress if tracker.has_early_release else progress.residual_key)
        if key not in indices:
            if len(indices) >= max_nodes:
                raise ValidationError(f"The order expands to over {max_nodes} nodes.", budget.path)
            indices[key] = len(indices)
            stack.append((indices[key], progress, step, start))
        return indices[key]

    root = add_node(tracker.start, 0)
    nodes = {}
    while stack:
        index, progress, step, start = stack.pop()
        outcomes = (tracker.apply_outcome(progress, step, outcome) for outcome in (True, False))
        branches = [add_node(next_progress, start) for next_progress in outcomes]
        nodes[index] = Node(step, *branches)
    return sort_nodes(root, nodes)[0]


def sort_nodes(
    root: int, nodes: Mapping[int, Node], on_cycle: Callable[[int, str], Exception] | None = None
) -> tuple[Graph, list[int]]:
    """The nodes reachable from `root` in topological order, and their original indices."""
    finished: list[int] = []
    on_path: dict[int, bool] = {}
    stack = [(root, False)] if root >= 0 else []
    while stack:
        index, is_exit = stack.pop()
        if is_exit:
            on_path[index] = False
            finished.append(index)
        elif index not in on_path:
            on_path[index] = True
            stack.append((index, True))
            for name, branch in zip(Node._fields[1:], nodes[index][1:], strict=True):
                if on_cycle and on_path.get(branch):
                    raise on_cycle(index, name)
                if branch >= 0:
                    stack.append((branch, False))
    old_indices = finished[::-1]
    new_indices = {index: position for position, index in enumerate(old_indices)}
    forward = (
        Node(experiment, new_indices.get(success, success), new_indices.get(failure, failure))
        for experiment, success, failure in map(nodes.__getitem__, old_indices)
    )
    return Graph(new_indices.get(root, root), tuple(forward)), old_indices
