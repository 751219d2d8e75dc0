"""The designs to record, by group. A case's name is its group, then its design."""


def build_threshold(of="max", threshold=0.5, **fields):
    question = {"type": "threshold", "of": of, "threshold": threshold}
    return {"question": question, "arms": ["a", "b", "c"]} | fields


def build_best_arm(question=None, **fields):
    return {"question": {"type": "best_arm"} | (question or {}), "arms": ["a", "b", "c"]} | fields


def build_beats_control(question=None, **fields):
    return build_best_arm({"type": "beats_control", "control": "a"} | (question or {}), **fields)


def build_strategy(mode="samples", structure=None, **fields):
    question = {"type": "best_strategy", "structure": structure or EITHER, "mode": mode}
    return {"question": question, "epsilon": 0.4} | fields


def build_tree_threshold(tree=None, **fields):
    return {"question": {"type": "threshold", "tree": tree or TREE, "threshold": 0.5}} | fields


def build_best_move(tree=None, **fields):
    return {"question": {"type": "best_move", "tree": tree or TREE}} | fields


def build_trial(design, max_observations=45, **safety):
    arms = ["a"] * ("control" in design["question"]) + DOSES
    stopping = {"max_observations": max_observations} | design.get("stopping", {})
    return design | {"arms": arms, "safety": safety or {"target": 0.3}, "stopping": stopping}


def build_dose_finding(target=0.3, max_observations=24, cohort_size=3, **fields):
    design = {"question": {"type": "tolerated_dose", "target": target}} | fields
    return build_trial(design, max_observations, cohort_size=cohort_size)


DOSES = [{"id": f"d{level}", "dose": 10 * level} for level in (1, 2, 3)]
TREE = {"max": [{"id": "left", "min": ["a", "b"]}, "c"]}
DEEP_TREE = {"min": [{"max": ["a", {"min": ["b", "c"]}]}, {"max": [{"max": ["d", "e"]}, "f"]}]}
EITHER = {
    "experiments": [{"id": "a", "cost": 2}, {"id": "b", "cost": 3}],
    "goal": {"or": ["a", "b"]},
}
NESTED = {
    "experiments": [
        {"id": "a", "cost": 1, "estimate": 0.6},
        {"id": "b", "cost": 2, "successes": 2, "trials": 5, "requires": ["a"]},
        {"id": "c", "cost": 2},
        {"id": "k", "cost": 1, "probability": 0.7},
    ],
    "goal": {"or": [{"and": ["a", "b"]}, {"and": ["c", "k"]}]},
}
MAJORITY = {
    "experiments": [{"id": name, "cost": cost} for cost, name in enumerate("abc", 1)],
    "goal": {"at_least": 2, "of": ["a", "b", "c"]},
}
FAMILIES = {
    "gaussian": {"family": "gaussian", "sigma": 0.4},
    "student": {"family": "gaussian"},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "bounded": {"family": "bounded", "low": -0.5, "high": 1.5},
}
WINDOW = {"window_seconds": 60, "grace_seconds": 30, "default": 0}
MISSING = {"window_seconds": 60, "default": "missing"}
SUMS = WINDOW | {"repeat": "sum"}
FIXED = {"rule": "fixed", "weights": {"a": 2, "b": 1, "c": 1}}
UNIFORM = {"rule": "uniform"}
LIMITS = {"min_observations": 25, "max_observations": 70, "min_seconds": 200}
LABELLED = [{"id": "a", "label": "Ä", "payload": {"z": 1e-7, "a": []}}, "b", {"id": "c"}]
MINIMIZE = {"goal": "min"}
CALLER = {"assigned_by": "caller"}

GROUPS = {
    "threshold_rules": {
        "default": build_threshold(arms=LABELLED),
        "min": build_threshold("min", epsilon=0.1, delta=0.01, stopping={"expected_effect": 0.3}),
        "one_arm": build_threshold(arms=["a"], threshold=0.2),
        "thompson": build_threshold("min", sampling={"rule": "thompson"}),
        "lcb": build_threshold(sampling={"rule": "lcb"}),
        "uniform": build_threshold(sampling=UNIFORM, stopping=LIMITS),
        **{rule: build_threshold(stopping={"rule": rule}) for rule in ("aggregate", "glrt", "box")},
    },
    "threshold_families": {
        name: build_threshold(("min", "max")[index % 2], outcome=outcome)
        for index, (name, outcome) in enumerate(FAMILIES.items())
    },
    "threshold_windows": {
        "default": build_threshold(outcome=WINDOW, stopping={"min_seconds": 300}),
        "missing": build_threshold("min", outcome=MISSING),
        "sums": build_threshold(outcome=SUMS | FAMILIES["bounded"]),
        "blinded": build_threshold(outcome=WINDOW, blinded=True),
    },
    "threshold_caller": {
        "bernoulli": build_threshold(**CALLER),
        "student": build_threshold("min", outcome=FAMILIES["student"], blinded=True, **CALLER),
    },
    "tree_threshold": {
        "default": build_tree_threshold(arms=[{"id": "b", "label": "B"}]),
        "deep": build_tree_threshold(DEEP_TREE, outcome=FAMILIES["gaussian"], epsilon=0.05),
        "uniform": build_tree_threshold(sampling=UNIFORM, outcome=MISSING),
    },
    "best_move": {
        "default": build_best_move(epsilon=0.1),
        "deep": build_best_move(DEEP_TREE, outcome=FAMILIES["gaussian"], epsilon=0.2),
        "uniform": build_best_move(sampling=UNIFORM, outcome=MISSING | FAMILIES["bounded"]),
        "caller": build_best_move(outcome=FAMILIES["poisson"], **CALLER),
    },
    "strategy_samples": {
        "default": build_strategy(),
        "nested": build_strategy(structure=NESTED, stopping=LIMITS, outcome=MISSING),
        "uniform": build_strategy(structure=MAJORITY, sampling=UNIFORM, blinded=True),
    },
    "strategy_searches": {
        "default": build_strategy("searches"),
        "nested": build_strategy("searches", NESTED, outcome=MISSING),
        "majority": build_strategy("searches", MAJORITY, stopping=LIMITS, blinded=True),
    },
    "best_arm_allocated": {
        "default": build_best_arm(arms=LABELLED),
        "min": build_best_arm(MINIMIZE | {"control": "b"}, epsilon=0.1, outcome=MISSING),
        "floors": build_best_arm(
            {"control": "a"},
            sampling={"min_share": 0.1, "min_control_share": 0.3},
            stopping={"expected_effect": 0.2},
        ),
        "fixed": build_best_arm(sampling=FIXED, stopping=LIMITS),
        "many_arms": build_best_arm(arms=list("abcdefghijkl"), epsilon=0.05),
        **{
            name: build_best_arm({"control": "a"}, outcome=FAMILIES[name], epsilon=0.05)
            for name in ("student", "poisson", "bounded")
        },
    },
    "beats_control_allocated": {
        "default": build_beats_control(arms=["a", "b"]),
        "margin": build_beats_control({"margin": 0.1}, outcome=WINDOW, epsilon=0.05),
        "noninferior": build_beats_control(MINIMIZE | {"margin": -0.1}, sampling=UNIFORM),
        "relative": build_beats_control({"relative_margin": 0.2}, outcome=MISSING, epsilon=0.1),
        "blinded": build_beats_control(blinded=True, stopping={"expected_effect": 0.2}),
        "sums": build_beats_control(outcome=SUMS | FAMILIES["student"]),
        "gaussian": build_beats_control(outcome=FAMILIES["gaussian"], sampling=FIXED, epsilon=0.1),
        "exponential": build_beats_control(outcome=FAMILIES["exponential"]),
    },
    "best_arm_caller": {
        "default": build_best_arm(**CALLER),
        "weights": build_best_arm({"control": "a"}, sampling=FIXED, epsilon=0.05, **CALLER),
        "student": build_best_arm(MINIMIZE, outcome=FAMILIES["student"], **CALLER),
        "effect": build_best_arm(stopping={"expected_effect": 0.2}, **CALLER),
    },
    "beats_control_caller": {
        "default": build_beats_control(epsilon=0.05, **CALLER),
        "effect": build_beats_control(
            outcome=FAMILIES["gaussian"], stopping={"expected_effect": 0.3}, **CALLER
        ),
        "weights": build_beats_control({"margin": 0.05}, sampling=FIXED, **CALLER),
        "relative": build_beats_control(
            MINIMIZE | {"relative_margin": 0.1}, outcome=FAMILIES["poisson"], **CALLER
        ),
    },
    "tolerated_dose": {
        "default": build_dose_finding(),
        "window": build_dose_finding(0.25, cohort_size=4, outcome=MISSING),
        "blinded": build_dose_finding(0.4, cohort_size=2, blinded=True),
        "minimum": build_dose_finding(0.2, cohort_size=6, stopping={"min_observations": 20}),
    },
    "guarded_threshold": {
        "max": build_trial(build_threshold(threshold=0.3)),
        "min": build_trial(build_threshold("min", outcome=WINDOW | FAMILIES["gaussian"])),
        "limits": build_trial(build_threshold(stopping=LIMITS | {"max_observations": 30})),
    },
    "guarded_best_arm": {
        "default": build_trial(build_best_arm(epsilon=0.3, delta=0.2), 60),
        "control": build_trial(
            build_best_arm({"control": "a"}, outcome=FAMILIES["gaussian"], blinded=True), 60
        ),
    },
    "guarded_beats_control": {
        "default": build_trial(build_beats_control(delta=0.2, epsilon=0.2), 70),
        "controls": build_trial(
            build_beats_control(outcome=MISSING), 60, target=0.25, cohort_size=4, controls=3
        ),
    },
    "cleared_doses": {
        "threshold": build_trial(build_threshold(), cleared=True),
        "beats_control": build_trial(build_beats_control(), 5000, cleared=True),
    },
}

_EFFECT = {"expected_effect": 0.2}
_GUARDED = build_trial(build_threshold())
INVALID_DESIGNS = [
    {"question": build_threshold()["question"]},
    build_threshold(threshold=1),
    build_threshold(epsilon=0.6),
    build_threshold(sampling=FIXED),
    build_threshold(sampling={"min_share": 0.1}),
    build_threshold(outcome=FAMILIES["student"], stopping=_EFFECT),
    build_threshold(outcome=FAMILIES["student"], stopping={"rule": "glrt"}),
    build_tree_threshold(arms=["unknown"]),
    build_tree_threshold({"max": ["a", {"min": ["a", "b"]}]}),
    build_best_move({"max": ["a"]}),
    build_best_move({"max": [{"min": ["a", "b"]}, "move-1"]}),
    build_best_move(stopping={"rule": "box"}),
    build_best_arm(arms=["a"]),
    build_best_arm({"control": "unknown"}),
    build_best_arm(epsilon=2),
    build_best_arm(stopping={"expected_effect": 2}),
    build_best_arm(outcome=FAMILIES["poisson"], stopping=_EFFECT, **CALLER),
    build_best_arm(sampling={"rule": "fixed"}),
    build_best_arm(sampling=FIXED, arms=["a", "b"]),
    build_best_arm(sampling=FIXED, arms=list("abcd")),
    build_best_arm(sampling={"min_control_share": 0.2}),
    build_best_arm(sampling=UNIFORM | {"min_share": 0.1}),
    build_best_arm(sampling={"min_share": 0.4}),
    build_beats_control({"margin": 1}),
    build_beats_control(MINIMIZE | {"relative_margin": 1}),
    build_beats_control({"relative_margin": 0.1}, outcome=FAMILIES["bounded"]),
    build_strategy(epsilon=0),
    build_strategy(outcome=FAMILIES["poisson"]),
    build_strategy(stopping=_EFFECT),
    build_strategy(structure={"experiments": NESTED["experiments"][3:], "goal": {"or": ["k"]}}),
    build_strategy("searches", outcome=WINDOW),
    build_strategy("searches", **CALLER),
    build_strategy("searches", sampling=UNIFORM),
    build_threshold(arms=DOSES),
    build_threshold(arms=DOSES, safety={"target": 0.3}),
    build_best_move(safety={"target": 0.3}),
    build_trial(build_beats_control({"control": "unknown"})),
    build_trial(build_threshold(), cohort_size=3),
    build_trial(build_threshold(), target=0.3, controls=1),
    build_trial(build_threshold(), 10**6),
    _GUARDED | {"arms": ["a", *DOSES]},
    _GUARDED | {"arms": DOSES[::-1]},
    _GUARDED | CALLER,
    build_dose_finding() | {"safety": {"cleared": True}},
    build_dose_finding() | {"safety": {"target": 0.2}},
    build_dose_finding(outcome=FAMILIES["poisson"]),
    build_dose_finding(outcome=WINDOW),
    build_dose_finding(epsilon=0.1),
    build_dose_finding(stopping=_EFFECT),
]
