"""Parsing a question's min/max tree, and its confidence sequences."""

from typing import NamedTuple

from murphy.errors import Path, ValidationError
from murphy.json_values import Json
from murphy.procedures.interfaces import Intervals
from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.observations import Observations
from murphy.stats.tree_stopping import TreeRule
from murphy.stats.trees import Branch, Node

_TREE_PATH = ("question", "tree")


class GameTree(NamedTuple):
    root: Branch
    leaves: list[str]  # in document order


def _get_kind(node: Json) -> str:
    return "max" if "max" in node else "min"


def parse_tree(tree: Json) -> GameTree:
    leaves: list[str] = []
    used_ids: set[str] = set()

    def register_id(name: str, path: Path) -> None:
        if name in used_ids:
            message = "The tree already has this id. Give each leaf and node its own."
            raise ValidationError(message, path)
        used_ids.add(name)

    def parse_node(node: str | Json, path: Path) -> Node:
        if not isinstance(node, str):
            return parse_branch(node, path)
        register_id(node, path)
        leaves.append(node)
        return len(leaves) - 1

    def parse_branch(node: Json, path: Path) -> Branch:
        if "id" in node:
            register_id(node["id"], [*path, "id"])
        kind = _get_kind(node)
        children = [parse_node(each, [*path, kind, i]) for i, each in enumerate(node[kind])]
        return Branch(ABOVE if kind == "max" else BELOW, children)

    return GameTree(parse_branch(tree, _TREE_PATH), leaves)


def list_move_ids(tree: Json, leaves: list[str]) -> list[str]:
    """A move without an id is `move-N`, for its index under the root, from 1."""
    path = [*_TREE_PATH, kind := _get_kind(tree)]
    if len(tree[kind]) < 2:
        raise ValidationError("Give at least two moves to choose between.", path)
    given = [move if isinstance(move, str) else move.get("id") for move in tree[kind]]
    used_ids = {*given, *leaves}
    names = [name or f"move-{index + 1}" for index, name in enumerate(given)]
    for index, name in enumerate(names):
        if given[index] is None and name in used_ids:
            message = f"Give this move an id: its default, {name}, is taken."
            raise ValidationError(message, [*path, index])
    return names


def compute_tree_intervals(rule: TreeRule, delta: float, observed: Observations) -> Intervals:
    """For each leaf, and for the value of the whole tree."""
    lower, upper = rule.compute_intervals(observed)[:, 0].tolist()
    return Intervals.from_mixture(rule.mixture, delta, observed)._replace(overall=(lower, upper))
