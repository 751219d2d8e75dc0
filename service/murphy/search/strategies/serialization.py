"""Strategies as JSON, and validation of a submitted strategy."""

from murphy.errors import Path, ValidationError
from murphy.json_values import Json
from murphy.search.model import RESULT_NAMES, Graph, Node, Order, Strategy, Structure
from murphy.search.strategies.progress import GoalTracker, Progress, StepBudget
from murphy.search.strategies.traversal import sort_nodes

_BRANCHES = {"on_success": True, "on_failure": False}


def serialize_strategy(structure: Structure, strategy: Strategy) -> Json:
    if isinstance(strategy, Order):
        return {"form": "order", "order": [structure.ids[e] for e in strategy.experiments]}
    nodes = [
        {
            "id": index,
            "experiment": structure.ids[experiment],
            "on_success": RESULT_NAMES.get(success, success),
            "on_failure": RESULT_NAMES.get(failure, failure),
        }
        for index, (experiment, success, failure) in enumerate(strategy.nodes)
    ]
    return {"form": "graph", "root": RESULT_NAMES.get(strategy.root, strategy.root), "nodes": nodes}


def parse_strategy(structure: Structure, json: Json, path: Path) -> Strategy:
    """A strategy that obeys precedence, runs nothing twice and always gives the correct result."""
    tracker = GoalTracker(structure, StepBudget(path))
    indices = {name: index for index, name in enumerate(structure.ids)}
    if json["form"] == "order":
        return _parse_order(tracker, indices, json["order"], [*path, "order"])
    return _parse_graph(tracker, indices, json, path)


def _resolve_experiment(indices: dict[str, int], name: str, path: Path) -> int:
    if name not in indices:
        raise ValidationError(
            f"No experiment has the id {name!r}. Use one from `experiments`.", path
        )
    return indices[name]


def _parse_order(
    tracker: GoalTracker, indices: dict[str, int], names: list[str], path: Path
) -> Order:
    listed: dict[int, None] = {}
    for index, name in enumerate(names):
        experiment = _resolve_experiment(indices, name, [*path, index])
        if experiment in listed:
            raise ValidationError(
                f"{name!r} is already in the order. List it once.", [*path, index]
            )
        listed[experiment] = None
    for name, experiment in indices.items():
        if experiment not in listed and tracker.is_needed(tracker.start, experiment):
            raise ValidationError(f"The goal may need {name!r}. Add it to the order.", path)
    return Order(tuple(listed))


def _parse_graph(tracker: GoalTracker, indices: dict[str, int], json: Json, path: Path) -> Graph:
    node_indices: dict[int | str, int] = {name: code for code, name in RESULT_NAMES.items()}
    for index, node in enumerate(json["nodes"]):
        if node_indices.setdefault(node["id"], index) != index:
            message = f"The id {node['id']!r} is already in use. Give each node its own."
            raise ValidationError(message, [*path, "nodes", index, "id"])

    def resolve_branch(name: int | str, node_path: Path) -> int:
        if name not in node_indices:
            message = f'No node has the id {name!r}. Use a node\'s id, "success" or "failure".'
            raise ValidationError(message, node_path)
        return node_indices[name]

    nodes = {
        index: Node(
            _resolve_experiment(indices, node["experiment"], [*path, "nodes", index, "experiment"]),
            *(resolve_branch(node[name], [*path, "nodes", index, name]) for name in _BRANCHES),
        )
        for index, node in enumerate(json["nodes"])
    }

    def build_cycle_error(index: int, name: str) -> ValidationError:
        message = "This branch closes a cycle. Point it at a later step."
        return ValidationError(message, [*path, "nodes", index, name])

    root = resolve_branch(json["root"], [*path, "root"])
    graph, source_indices = sort_nodes(root, nodes, build_cycle_error)
    _check_paths(tracker, graph, source_indices, path)
    return graph


def _check_result(tracker: GoalTracker, progress: Progress, claimed: int, path: Path) -> None:
    result = tracker.get_result(progress)
    if result is None:
        raise ValidationError("The goal can still be undecided here. Run another experiment.", path)
    if result != claimed:
        message = f'The result here can be "{RESULT_NAMES[result]}". Correct the branch.'
        raise ValidationError(message, path)


def _check_paths(tracker: GoalTracker, graph: Graph, source_indices: list[int], path: Path) -> None:
    if graph.root < 0:
        _check_result(tracker, tracker.start, graph.root, [*path, "root"])
        return
    # Paths merge when they differ only in experiments that no later node runs or depends on.
    future_masks = [0] * (len(graph.nodes) + 2)
    for index in reversed(range(len(graph.nodes))):
        tracker.budget.consume(0, tracker.size)
        experiment, success, failure = graph.nodes[index]
        future_masks[index] = 1 << experiment | tracker.prerequisite_masks[experiment]
        future_masks[index] |= future_masks[success] | future_masks[failure]

    incoming: dict[int, dict[object, Progress]] = {0: {None: tracker.start}}
    for index, (experiment, *branches) in enumerate(graph.nodes):
        node_path = [*path, "nodes", source_indices[index]]
        for progress in incoming.pop(index).values():
            if blocker := tracker.describe_blocker(progress, experiment):
                message = f"On some path to this node, {blocker}. Change the branches above it."
                raise ValidationError(message, [*node_path, "experiment"])
            for branch, (name, outcome) in zip(branches, _BRANCHES.items(), strict=True):
                reached = tracker.apply_outcome(progress, experiment, outcome)
                if branch < 0:
                    _check_result(tracker, reached, branch, [*node_path, name])
                elif tracker.get_result(reached) is not None:
                    raise ValidationError(
                        "The goal can already be decided here, and a search ends then. "
                        "End this branch, or submit an order.",
                        [*node_path, name],
                    )
                else:
                    key = (reached.settled & future_masks[branch], reached.residual_key)
                    incoming.setdefault(branch, {})[key] = reached
