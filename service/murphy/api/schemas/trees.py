"""Min/max trees."""

from typing import Any

from marshmallow import ValidationError, fields

from murphy.api import limits
from murphy.api.schemas.fields import AnyOf, Array, InputSchema, Name

MAX_DEPTH = 32
MAX_NODES = 3 * limits.ARMS
_KINDS = ("max", "min")


def _get_node_kind(value: Any) -> str:
    kinds = [kind for kind in _KINDS if kind in value] if isinstance(value, dict) else []
    if len(kinds) != 1:
        raise ValidationError('Give an object with either "max" or "min": a list of children.')
    return kinds[0]


def _select_child_variant(value: Any) -> str:
    return _get_node_kind(value) if isinstance(value, dict | list) else "leaf"


def _build_node_variants() -> dict[str, fields.Field[Any]]:
    # By name, as the schemas contain one another.
    return {"max": fields.Nested("MaxNode"), "min": fields.Nested("MinNode")}


def _build_children_field() -> Array:
    child = AnyOf({"leaf": Name(), **_build_node_variants()}, _select_child_variant)
    return Array(child, "Each a node, or the id of a leaf.", 1, limits.ARMS, required=True)


class _Node(InputSchema):
    id = Name("Names a move. By default the root's Nth child is `move-N`.")


class MaxNode(_Node):
    """Its value is the highest of its children's."""

    max = _build_children_field()


class MinNode(_Node):
    """Its value is the lowest of its children's."""

    min = _build_children_field()


def _check_tree_size(tree: Any) -> None:
    """Runs before the schemas, which recurse and are slow on oversized input."""
    leaf_count = node_count = 0

    def visit_node(node: Any, depth: int) -> None:
        nonlocal leaf_count, node_count
        node_count += 1
        leaf_count += not isinstance(node, dict)
        if leaf_count > limits.ARMS or node_count > MAX_NODES:
            raise ValidationError(
                f"Keep a tree within {limits.ARMS:,} leaves and {MAX_NODES:,} nodes in all."
            )
        if not isinstance(node, dict):
            return
        if depth > MAX_DEPTH:
            raise ValidationError(f"Keep a tree within {MAX_DEPTH} levels of nodes.")
        for kind in _KINDS:
            for index, child in enumerate(node[kind] if isinstance(node.get(kind), list) else []):
                try:
                    visit_node(child, depth + 1)
                except ValidationError as error:
                    raise ValidationError({kind: {index: error.messages}}) from None

    visit_node(tree, 1)


def _select_root_variant(tree: Any) -> str:
    _check_tree_size(tree)
    return _get_node_kind(tree)


def build_tree_field(doc: str, **options: Any) -> AnyOf:
    return AnyOf(
        _build_node_variants(), _select_root_variant, f"{doc} Its leaves are the arms.", **options
    )
