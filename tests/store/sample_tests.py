"""Tests of every kind, for a backup to hold."""

import random
from contextlib import closing

from murphy.store.migrate import open_migrated_database
from murphy.store.store import Store
from tests.support.client import KEY, Api, Clock, build_design, build_threshold, build_totals
from tests.support.storage import run_due_reviews

REASON = {"reason": 'Agreed: «é» \\ "💉"\t'}

_BEST = {"type": "best_arm", "goal": "max"}
_BEATS = {"type": "beats_control", "control": "a", "goal": "max"}
_TREE = {"max": [{"id": "left", "min": ["a", "b"]}, "c"]}
_STRUCTURE = {
    "experiments": [{"id": "a", "cost": 2}, {"id": "b", "cost": 3}],
    "goal": {"or": ["a", "b"]},
}
_WINDOW = {"window_seconds": 60, "grace_seconds": 30, "default": 0}
_DOSES = [{"id": f"d{dose}", "dose": 10 * dose} for dose in (1, 2, 3)]
_SPLIT = {"rule": "fixed", "weights": {"a": 1, "b": 1}}


def _build_trial(question, *control):
    safety, stopping = {"target": 0.3, "cohort_size": 3}, {"max_observations": 60}
    arms = [*control, *_DOSES]
    return build_design(question=question, arms=arms, safety=safety, stopping=stopping)


def _build_strategy_design(mode):
    question = {"type": "best_strategy", "structure": _STRUCTURE, "mode": mode}
    return {"question": question, "epsilon": 0.01}


DESIGNS = {
    "bernoulli": build_design(
        arms=[{"id": "a", "label": "Ä", "payload": {"z": 1e-7, "a": []}}, "b"]
    ),
    "gaussian": build_design(
        outcome={"family": "gaussian", "sigma": 1}, sampling={"rule": "thompson"}
    ),
    "unknown-variance": build_design(outcome={"family": "gaussian"}, sampling={"rule": "uniform"}),
    "poisson": build_design(outcome={"family": "poisson"}, sampling={"rule": "lcb"}),
    "exponential": build_design(question=build_threshold("min"), outcome={"family": "exponential"}),
    "bounded": build_design(outcome={"family": "bounded", "low": 0, "high": 1}),
    **{rule: build_design(stopping={"rule": rule}) for rule in ("aggregate", "glrt", "box")},
    "window": build_design(outcome=_WINDOW, stopping={"min_seconds": 10_000}),
    "tree": {"question": {"type": "threshold", "tree": _TREE, "threshold": 0.5}},
    "move": {"question": {"type": "best_move", "tree": _TREE}},
    "samples": _build_strategy_design("samples"),
    "searches": _build_strategy_design("searches"),
    "best": build_design(question=_BEST, outcome=_WINDOW | {"default": "missing"}),
    "bucketed": build_design(question=_BEATS),
    "sums": build_design(
        question=_BEATS, outcome=_WINDOW | {"repeat": "sum", "family": "gaussian"}
    ),
    "blinded": build_design(question=_BEATS, blinded=True),
    "caller-best": build_design(question=_BEST, assigned_by="caller"),
    "caller-beats": build_design(question=_BEATS, assigned_by="caller", sampling=_SPLIT),
    "dose": _build_trial({"type": "tolerated_dose", "target": 0.3}),
    "guarded-threshold": _build_trial(build_threshold()),
    "guarded-best": _build_trial(_BEST),
    "guarded-beats": _build_trial(_BEATS, "a"),
    "cleared": build_design(
        arms=_DOSES, safety={"cleared": True}, stopping={"max_observations": 60}
    ),
    **{name: build_design() for name in ("paused", "decided", "archived")},
}
# Fields whose wording and meaning no release may change.
_STATUS_FIELDS = (
    *("status", "archived", "decision", "log_hash", "rule_version", "progress", "observations"),
    *("open_assignments", "defaulted", "dropped", "voided", "late", "question", "outcome", "trial"),
)
_ARM_FIELDS = ("id", "label", "payload", "observations", "mean")


def _draw_outcome(status, assignment, rng):
    family = status["outcome"]["family"]
    value = rng.randrange(2) if family in ("bernoulli", "poisson") else rng.random()
    fields = {"value": value}
    if status["question"].get("mode") == "searches":
        fields = {"results": {"a": False, "b": bool(value)}}
    elif status["question"]["type"] == "tolerated_dose":
        fields = {"toxicity": False}
    elif "trial" in status:
        fields["toxicity"] = False
    return {"assignment": assignment["id"], **fields}


def _run_step(test, name):
    """Report the open assignments and request more. Returns the arms or strategies drawn."""
    status, rng = test.get_status(), random.Random(test.id + name)
    if status["assigned_by"] == "caller":
        test.report([build_totals(arm, 9, rng.randrange(3, 7)) for arm in "ab"])
        return []
    if open_assignments := test.get("assignments?only_open=true")["assignments"]:
        test.report([_draw_outcome(status, each, rng) for each in open_assignments])
    response = test.post("assignments", {"units": [f"{name} {unit}" for unit in "xyzé"]})
    return [each["arm"] or each["strategy"] for each in response["assignments"]]


def populate_database(api, store, clock):
    """Returns the client's state: keys' secrets, and requests that it may retry."""
    api.post("/v1/webhooks", {"url": "https://hooks.example/all"}, expect=201)
    for seed, (name, body) in enumerate(DESIGNS.items()):
        api.post("/v1/tests", body | {"id": name, "seed": seed}, expect=201)
    tests = {name: api.get_handle(name) for name in DESIGNS}
    api.post("/v1/webhooks", {"url": "https://hooks.example/one", "test": "decided"}, expect=201)
    tests["dose"].post("history", {"history": "1NNN"} | REASON)
    for name in ("first", "second", "third"):
        clock.advance(40.001)
        run_due_reviews(store)
        for test in tests.values():
            _run_step(test, name)
        tests["window"].next()
    for name in ("window", "best"):
        clock.advance(100)
        tests[name].next()

    first, second, *_, last = (e["id"] for e in tests["poisson"].get("assignments")["assignments"])
    tests["poisson"].post("corrections", {"assignment": first, "value": 2} | REASON)
    tests["poisson"].post("void", {"assignments": [second]} | REASON)
    tests["poisson"].cancel(last)
    tests["guarded-best"].post("close-arm", {"arm": "d3"} | REASON)
    tests["bucketed"].report([build_totals(arm, 200, 90, allocation=1) for arm in "ab"])
    tests["paused"].post("pause", REASON)
    tests["decided"].run_until_stopped(lambda arm: arm == "b")
    tests["archived"].post("stop")
    tests["archived"].post("archive")

    keys = [
        api.post("/v1/keys", {"name": f"the-{role}", "role": role, **fields}, expect=201)["secret"]
        for role, fields in {"admin": {}, "analyst": {}, "runner": {"tests": ["blinded"]}}.items()
    ]
    api.post("/v1/keys/the-admin/revoke")
    retries = [
        ["/v1/tests/bernoulli/next", {}, "asked"],
        ["/v1/tests/caller-best/outcomes", [build_totals("a", 3, 1)], "told"],
        ["/v1/tests/caller-best/outcomes", [build_totals("b", 3, 1, id="named")], None],
    ]
    for path, body, key in retries:
        api.post(path, body, key=key)
    # Its pk must never be given out again.
    api.request("DELETE", api.create_test().path, expect=204)
    return {"keys": keys, "retries": retries}


def _pick_fields(response, names):
    return {name: response[name] for name in names if name in response}


def get_stable_status(test):
    status = test.get_status()
    return _pick_fields(status, _STATUS_FIELDS) | {
        "arms": [_pick_fields(arm, _ARM_FIELDS) for arm in status["arms"]]
    }


def collect_responses(api, client_state, names=DESIGNS):
    """Changes nothing."""
    retried = [api.post(path, body, key=key) for path, body, key in client_state["retries"]]
    return {
        "retries": [
            _pick_fields(each, ("assignment", "accepted", "duplicates")) for each in retried
        ],
        "tests": {name: get_stable_status(api.get_handle(name)) for name in names},
        "keys": [
            _pick_fields(k, ("name", "role", "tests"))
            for k in api.get_all_pages("/v1/keys", "keys")
        ],
        "access": [
            [api.use_key(key).send("GET", f"/v1/tests/{t}").status_code for t in ("blinded", "box")]
            for key in client_state["keys"]
        ],
        "webhooks": [
            _pick_fields(each, ("id", "url", "test", "pending"))
            for each in api.get_all_pages("/v1/webhooks", "webhooks")
        ],
    }


def continue_tests(api, names=DESIGNS):
    """Each test's next draws, and its status after them."""
    results = {}
    for test in map(api.get_handle, names):
        test.post("resume", expect=(200, 409))
        draws = [_run_step(test, name) for name in ("fourth", "fifth")]
        results[test.id] = {"draws": draws} | _pick_fields(
            get_stable_status(test), ("arms", "progress", "status")
        )
    return results


def build_fixture(path):
    """Create the database at `path`, and return its expected responses."""
    clock = Clock()
    with closing(Store(open_migrated_database(str(path)), clock, [KEY])) as store:
        clock.stores.append(store)
        client_state = populate_database(Api.from_store(store), store, clock)
    original_bytes = path.read_bytes()
    with closing(Store(open_migrated_database(str(path)), clock, [KEY])) as store:
        api = Api.from_store(store)
        expected = {
            "now": clock.now,
            "kept": client_state,
            "answers": collect_responses(api, client_state),
        }
        expected["carried_on"] = continue_tests(api)
    path.write_bytes(original_bytes)
    return expected
