"""Inputs that between them use each format's features."""

from pathlib import Path

from tests.support.client import build_design, build_threshold

_EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

NUMBERS = ["1,234.5", "1.234,5", "1 234,5", "12,34,567", "1'234.5", "-1.5E+03", "($3)", "3-", "12%"]
DATETIMES = [
    "2027-01-02T10:00:00.5+01:00",
    "2027-W01-1",
    "02.01.2027 16:00",
    "13/2/27 3:00 PM",
    "Sat, 2 Jan 2027 15:00:01 UTC",
    "January 2, 2027 1:05 GMT+01",
    "0001-01-01 00:00",
    "9999-12-31 23:59",
]
TABLES = [
    "arm,count,sum\na,1000,37\nb,1000,52\n",
    '\ufeffMonday\r\n\r\nArm;Value;ID;at\r\na;"0,5";r1;13.01.2027 10:00\r\nb;1.234;r2;\r\n',
    "unit\tvalue\ttoxicity\tnote\nu1\tyes\t0\t\n",
    'assignment|value||\n"x-1"|12%||\n',
    "arm,allocation,count,sum,variance,skewness,mode\na,1,10,5,0.25,0,increment\n",
    'arm,value,note\na,1,"two\nlines, ""quoted"""\n',
]
UPLOADS = [
    f"{charset}\nmode=increment&ignore=note&{query}\n{table}"
    for table in TABLES
    for charset, query in [
        ("utf-8", "timezone=Europe/Paris&dates=day_first"),
        ("windows-1252", "timezone=UTC&decimal=comma"),
        ("utf-16", "timezone=America/Argentina/Salta"),
        ("shift_jis", "decimal=point"),
        ("utf-8", "_schema=1"),
    ]
]
HISTORIES = ["1NNN 2NTN", " 10T\t12NN3T "]
URLS = [
    "https://hooks.example/murphy?a=1#b",
    "http://[2001:db8::1]:9000/",
    "http://192.0.2.1:80",
    "https://bücher.example/%20",
    "https://xn--bcher-kva.example",
]
HOSTS = ["hooks.example", "192.0.2.1:9000", "[2001:db8::1]:80"]

_EXPERIMENTS = [
    {"id": "a", "cost": 1, "probability": 0.5},
    {"id": "b", "cost": 2, "estimate": 0.1, "after": ["a"]},
    {"id": "c", "cost": 0, "successes": 1, "trials": 4, "requires": ["a"]},
    {"id": "d", "cost": 3},
]
_SIMPLE_EXPERIMENTS = [{"id": name, "cost": 1} for name in "ab"]
_GOAL = {"or": [{"and": ["a", {"not": "b"}], "cost": 1}, {"at_least": 2, "of": ["b", "c", "d"]}]}
_TABLE = [
    {"when": {"a": True, "c": False}, "result": "success"},
    {"when": {"a": False}, "result": "failure"},
]
ANALYSES = [
    {
        "structure": {
            "experiments": _EXPERIMENTS,
            "goal": _GOAL,
            "setups": [{"id": "s", "cost": 1, "experiments": ["b", "d"]}],
        },
        "strategy": {"form": "order", "order": ["a", "b", "c", "d"]},
        "results": {"a": True, "b": True},
    },
    {
        "structure": {
            "experiments": [*_EXPERIMENTS, {"id": "e", "cost": 1, "cost_following": {"d": 0}}],
            "goal": {"table": _TABLE, "otherwise": "failure"},
            "sequence_costs": [
                {"sequence": ["d", "a"], "cost": 5},
                {"sequence": ["d", "a", "c"], "cost": 6},
            ],
        },
        "results": {"d": False},
    },
    {
        "structure": {"experiments": _SIMPLE_EXPERIMENTS, "goal": {"and": ["a", "b"]}},
        "strategy": {
            "form": "graph",
            "root": 0,
            "nodes": [
                {"id": 0, "experiment": "a", "on_success": 1, "on_failure": "failure"},
                {"id": 1, "experiment": "b", "on_success": "success", "on_failure": "failure"},
            ],
        },
        "epsilon": 0.5,
    },
]

_TREE = {"max": [{"id": "left", "min": ["a", "b"]}, "c", {"min": ["d", {"max": ["e", "f"]}]}]}
_WINDOWED = build_design(
    question={"type": "beats_control", "control": "a", "margin": 0.1},
    outcome={"window_seconds": 60, "default": 0, "grace_seconds": 1},
    sampling={"rule": "fixed", "weights": {"a": 1, "b": 2}},
)
_TRIAL = {
    "question": {"type": "tolerated_dose", "target": 0.3},
    "arms": [{"id": "a", "dose": 1}, {"id": "b", "dose": 2}],
    "safety": {"target": 0.3, "cohort_size": 3},
    "stopping": {"max_observations": 30},
}
EXPORTED = [build_design(), _WINDOWED, _TRIAL]
DESIGNS = [
    *EXPORTED,
    build_design(
        question=build_threshold("min"), outcome={"family": "bounded", "low": 0, "high": 2}
    ),
    build_design(question={"type": "best_arm"}, outcome={"family": "gaussian", "sigma": 1}),
    {"question": {"type": "best_move", "tree": _TREE}, "epsilon": 0.1},
    {"question": {"type": "threshold", "threshold": 0.5, "tree": _TREE}},
    {"question": {"type": "best_strategy", "structure": ANALYSES[0]["structure"]}, "epsilon": 1},
]

SIMULATION_FILES = sorted(_EXAMPLES.glob("*planning.yaml"))
YAML = [
    *(path.read_text() for path in sorted(_EXAMPLES.glob("*.yaml"))),
    "%YAML 1.2\n---\na: &x {b: [1, 0x1f, 0o7, 1e-3, .inf, ~]}\nc: *x\nd:\n  <<: *x\n...\n",
    'a: |\n  text\nb: >-\n  more\n? c\n: 2027-01-02 10:00:00.5 +01:00\nd: "\\u00e9\\x41"\n',
    "a: !!set {b}\nc: !!binary aGk=\nd: !!omap [e: 1]\nf: !!pairs [g: 1]\nh: !!float 1\n"
    "i: !!int '1'\nj: !!bool true\nk: !!timestamp 2027-01-02\nl: !!str 1\nm: !!null ''\n",
]
