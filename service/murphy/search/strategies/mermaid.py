"""A strategy as a Mermaid flowchart."""

from murphy.search.model import RESULT_NAMES, Strategy, Structure
from murphy.search.strategies.traversal import convert_to_graph

# Mermaid's defaults reject more than 500 edges or 50,000 characters.
MAX_NODES = 250
_MAX_CHARACTERS = 50_000


def _escape_label(label: str) -> str:
    """Entity codes keep quotes, markup and directives from being read as such."""
    return "".join(c if c.isalnum() or c == " " else f"#{ord(c)};" for c in label)


def _get_node_name(branch: int) -> str:
    return RESULT_NAMES.get(branch, f"n{branch}")


def render_mermaid(structure: Structure, strategy: Strategy) -> str | None:
    """None when it is too large to draw."""
    graph = convert_to_graph(structure, strategy, MAX_NODES)
    if graph is None:
        return None
    lines = ["flowchart TD"]
    reached = {graph.root}
    for index, (experiment, success, failure) in enumerate(graph.nodes):
        lines += [
            f'  n{index}["{_escape_label(structure.ids[experiment])}"]',
            f"  n{index} -->|succeeds| {_get_node_name(success)}",
            f"  n{index} -->|fails| {_get_node_name(failure)}",
        ]
        reached |= {success, failure}
    lines += [f'  {name}(["{name}"])' for code, name in RESULT_NAMES.items() if code in reached]
    chart = "\n".join(lines) + "\n"
    return chart if len(chart) <= _MAX_CHARACTERS else None
