"""Min/max trees over the arms, laid out so that one pass serves many runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from murphy.stats.arrays import Array, Floats, Ints, Side

# Replaces an infinite log e-value, so that sums and differences stay finite.
MAX_LOG_EVIDENCE = 1e300


class Branch(NamedTuple):
    side: Side  # what one child can show alone: ABOVE at a max node, BELOW at a min node
    children: Sequence[Node]


type Node = int | Branch  # a leaf is the index of its arm


def simplify_tree(node: Node) -> Node:
    """The same value, with no only child and no node under one of its own kind."""
    if isinstance(node, int):
        return node
    children: list[Node] = []
    for child in map(simplify_tree, node.children):
        same_side = isinstance(child, Branch) and child.side == node.side
        children += child.children if isinstance(child, Branch) and same_side else [child]
    return children[0] if len(children) == 1 else Branch(node.side, children)


def list_leaves(node: Node) -> list[int]:
    if isinstance(node, int):
        return [node]
    return [leaf for child in node.children for leaf in list_leaves(child)]


def is_flat(node: Node) -> bool:
    return isinstance(node, int) or all(isinstance(child, int) for child in node.children)


class Layer(NamedTuple):
    """Nodes of one kind and height. `children` has a run of `widths` for each, from `starts`."""

    side: Side
    nodes: Ints
    children: Ints
    starts: Ints
    widths: Ints
    log_widths: Floats

    def take_children(self, by_node: Array) -> Array:
        """The children's entries. `take` costs a third of indexing on a small tree."""
        return by_node.take(self.children, -1)

    def reduce_children(self, operation: np.ufunc, by_child: Array) -> Array:
        return operation.reduceat(by_child, self.starts, axis=-1)

    def repeat_for_children(self, by_node: Array) -> Array:
        return by_node.repeat(self.widths, axis=-1)

    def orient_values(self, values: Floats) -> Floats:
        """So that the child that could decide a node alone is the highest."""
        return values if self.side > 0 else -values

    def reduce_min_max(self, by_child: Floats) -> Floats:
        return self.reduce_children(np.maximum if self.side > 0 else np.minimum, by_child)


class Forest:
    """Trees that partition the leaves 0, 1, …, n − 1. Nodes are the last axis, leaves first."""

    def __init__(self, roots: Sequence[Node]) -> None:
        groups = [list_leaves(root) for root in roots]
        self.leaf_count = self.node_count = sum(map(len, groups))
        self.tree_of_leaf = np.empty(self.leaf_count, np.int64)
        for tree, group in enumerate(groups):
            self.tree_of_leaf[group] = tree
        by_height: dict[tuple[int, Side], dict[int, list[int]]] = defaultdict(dict)

        def index_node(node: Node) -> tuple[int, int]:
            if isinstance(node, int):
                return node, 0
            children, heights = zip(*map(index_node, node.children), strict=True)
            index, height = self.node_count, max(heights) + 1
            self.node_count += 1
            by_height[height, node.side][index] = list(children)
            return index, height

        self.roots = np.array([index_node(root)[0] for root in roots])
        self.layers = []
        for (_, side), nodes in sorted(by_height.items()):
            widths = np.array([len(children) for children in nodes.values()])
            children = np.concatenate(list(nodes.values()))
            starts = widths.cumsum() - widths
            layer = Layer(side, np.array(list(nodes)), children, starts, widths, np.log(widths))
            self.layers.append(layer)

    def expand_to_nodes(self, by_leaf: Array) -> Array:
        """An array over all nodes, with the leaves filled in."""
        nodes = np.empty((*by_leaf.shape[:-1], self.node_count), by_leaf.dtype)
        nodes[..., : self.leaf_count] = by_leaf
        return nodes

    def compute_node_values(self, by_leaf: Floats) -> Floats:
        values = self.expand_to_nodes(by_leaf)
        for layer in self.layers:
            values[..., layer.nodes] = layer.reduce_min_max(layer.take_children(values))
        return values

    def compute_root_values(self, by_leaf: Floats) -> Floats:
        """The minimax value of each tree."""
        return self.compute_node_values(by_leaf).take(self.roots, -1)

    def find_best_leaves(self, scores: Sequence[Floats], shape: tuple[int, ...]) -> Ints:
        """The leaf that each tree reaches by always taking the child with the highest score.

        `scores` has an array over the children of each layer.
        """
        reached = np.empty((*shape, self.node_count), np.int64)
        reached[...] = np.arange(self.node_count)
        for layer, score in zip(self.layers, scores, strict=True):
            is_best = score == layer.repeat_for_children(layer.reduce_children(np.maximum, score))
            reached[..., layer.nodes] = layer.reduce_children(
                np.maximum, is_best * layer.take_children(reached)
            )
        return reached.take(self.roots, -1)

    def compute_log_evidence(self, by_leaf: Floats, side: Side, is_multiplicative: bool) -> Floats:
        """The log e-value that each tree's value is on `side` of its leaves' level.

        Where one child is enough a node takes their mean, or a union bound for evidence that may
        not be combined. Where all are needed it takes the weakest.
        """
        evidence = self.expand_to_nodes(np.maximum(by_leaf, -MAX_LOG_EVIDENCE))
        for layer in self.layers:
            children = layer.take_children(evidence)
            if layer.side != side:
                evidence[..., layer.nodes] = layer.reduce_children(np.minimum, children)
                continue
            total = layer.reduce_children(np.maximum, children)
            if is_multiplicative:
                total += np.log(
                    layer.reduce_children(
                        np.add, np.exp(children - layer.repeat_for_children(total))
                    )
                )
            evidence[..., layer.nodes] = total - layer.log_widths
        return evidence.take(self.roots, -1)
