"""Pathological inputs of a chosen size, which provoke backtracking, repeated scans or expansion."""

import json
from functools import reduce


def _build_search(size, goal=None, links=lambda _: {}, request=None, **structure):
    names = [f"e{number}" for number in range(size)]
    experiments = [{"id": name, "cost": 1, **links(index)} for index, name in enumerate(names)]
    structure |= {"experiments": experiments, "goal": (goal or _build_or_goal)(names)}
    return json.dumps({"structure": structure, **(request(names) if request else {})})


def _build_or_goal(names):
    return {"or": names}


def _build_chain_links(field):
    return lambda index: {field: [f"e{index - 1}"] if index else []}


def _fail_first_half(names):
    return {"results": dict.fromkeys(names[: len(names) // 2], False)}


def _build_deep_priced_goal(names):
    return reduce(
        lambda goal, name: {"and": [goal, name], "cost": 1}, names[:60], _build_or_goal(names)
    )


def _build_graph_strategy(names):
    nodes = [
        {"id": index, "experiment": name, "on_success": "success", "on_failure": index + 1}
        for index, name in enumerate(names)
    ]
    nodes[-1]["on_failure"] = "failure"
    return {"strategy": {"form": "graph", "root": 0, "nodes": nodes}}


def _build_table_search(rows):
    def build_goal(names):
        when = [
            {name: bool(row >> bit & 1) for bit, name in enumerate(names)} for row in range(rows)
        ]
        return {"table": [{"when": item, "result": "success"} for item in when]} | {
            "otherwise": "failure"
        }

    return _build_search(20, build_goal)


def _build_doubling_yaml(line):
    return lambda size: (
        "a0: &a0 {x: 1}\n"
        + "".join(
            f"a{level}: &a{level} {line.format(f'*a{level - 1}')}\n" for level in range(1, size)
        )
    )


def _build_wide_tree(size):
    names = [f"a{number}" for number in range(size)]
    return json.dumps({"question": {"type": "best_move", "tree": {"max": names}}})


def _repeat_row(row, size):
    return "".join(map(row.format, range(size)))


# The target, the input for a size, and the usual size.
PATHOLOGICAL_CASES = {
    "groups of digits": ("number", lambda n: "1" + ",000" * n + "x", 2500),
    "digits": ("number", lambda n: "1" * n + "x", 10_000),
    "spaces in a time": ("moment", lambda n: "1 1:00" + " " * n + "x", 10_000),
    "split numbers": ("table", lambda n: "unit,id,value\n" + "1" * n + ",x,1,\n", 9000),
    "empty columns": ("table", lambda n: "arm,value" + "," * n + "\n" + "a,1\n" * n, 2000),
    "ignored columns": ("table", lambda n: "arm,value" + ",note" * n + "\n" + "\n" * 9 * n, 1900),
    "empty lines": ("table", lambda n: "arm,value\n" + "\n" * n, 20_000),
    "long titles": ("table", lambda n: ('",' * n + "\n") * 60, 4000),
    "open quote": ("table", lambda n: 'arm,value\n"' + "a\n" * n, 100_000),
    "many dates": ("table", lambda n: "arm,value,at\n" + _repeat_row("a,1,1/13/{:04}\n", n), 500),
    "many arms": ("table", lambda n: "arm,value\n" + _repeat_row("a{},1\n", n), 1000),
    "zone directories": ("upload", lambda n: "utf-8\ntimezone=" + "a/" * n + "b", 100),
    "cohorts": ("dose_history", lambda n: "1N " * n, 5000),
    "dose digits": ("dose_history", lambda n: "1" * n + "N", 100_000),
    "position digits": ("assignment_id", lambda n: "-" + "1" * n, 100_000),
    "export nesting": ("export", lambda n: "[" * n, 100_000),
    "json nesting": ("json_file", lambda n: "[" * n + "]" * n, 100_000),
    "json digits": ("json_file", lambda n: "1" * n, 100_000),
    "yaml aliases": ("yaml_file", _build_doubling_yaml("[{0}, {0}]"), 8),
    "yaml merges": ("yaml_file", _build_doubling_yaml("{{<<: [{0}, {0}]}}"), 8),
    "yaml aliases in a key": (
        "yaml_file",
        lambda n: _build_doubling_yaml("[{0}, {0}]")(n) + f"? *a{n - 1}",
        8,
    ),
    "yaml aliases in a repeated key": (
        "yaml_file",
        lambda n: _build_doubling_yaml("[{0}, {0}]")(n) + f"b: {{c: *a{n - 1}, c: 1}}",
        8,
    ),
    "yaml nesting": ("yaml_file", lambda n: "- " * n, 10_000),
    "yaml base 60": ("yaml_file", lambda n: "%YAML 1.1\n---\na: 1" + ":59" * n, 30_000),
    "yaml hex": ("yaml_file", lambda n: "a: 0x" + "f" * n, 30_000),
    "yaml list": ("yaml_file", lambda n: _repeat_row("- {{id: e{}, cost: 1}}\n", n), 200),
    "url labels": ("webhook_url", lambda n: "http://" + "ü." * n, 3000),
    "host colons": ("webhook_host", lambda n: "[" + ":" * n + "]", 10_000),
    "wide tree": ("design", _build_wide_tree, 1000),
    "table rows": ("search", _build_table_search, 100),
    "strategy nodes": ("search", lambda n: _build_search(n, request=_build_graph_strategy), 1000),
    "results": ("search", lambda n: _build_search(n, request=_fail_first_half), 1000),
    "results in a chain": (
        "search",
        lambda n: _build_search(n, links=_build_chain_links("after"), request=_fail_first_half),
        1000,
    ),
    "results that are required": (
        "search",
        lambda n: _build_search(
            n, links=_build_chain_links("requires"), request=lambda _: {"results": {"e0": True}}
        ),
        1000,
    ),
    "results under priced gates": (
        "search",
        lambda n: _build_search(
            n, _build_deep_priced_goal, request=lambda _: {"results": {"e70": False}}
        ),
        1000,
    ),
    "sequences with set-ups": (
        "search",
        lambda n: _build_search(
            n,
            setups=[{"cost": 1, "experiments": ["e0", f"e{i}"]} for i in range(1, n)],
            sequence_costs=[{"sequence": ["e0", f"e{i}"], "cost": 1e9} for i in range(1, n)],
        ),
        1000,
    ),
}
