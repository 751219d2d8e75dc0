"""Request sequences for what a random walk seldom reaches."""

from tests.golden.record.designs import (
    CALLER,
    EITHER,
    FAMILIES,
    GROUPS,
    INVALID_DESIGNS,
    MAJORITY,
    MISSING,
    NESTED,
    UNIFORM,
    WINDOW,
    build_beats_control,
    build_best_arm,
    build_best_move,
    build_dose_finding,
    build_strategy,
    build_threshold,
    build_trial,
)
from tests.golden.record.recorder import build_request
from tests.golden.record.walk import REASON, Walk


class ScriptedTest(Walk):
    def __init__(self, recorder, test_id, design, keys=None):
        super().__init__(recorder, test_id, design, 2, keys)

    def post(self, route, body=None, **options):
        return self.run_step(self.build_post(route, body, **options))

    def get(self, route="", **options):
        return self.run_step(build_request(f"GET {self.path}{route}", **options))

    def assign(self, count):
        return self.post("assignments", {"count": count})["assignments"]

    def report(self, assignments, **result):
        return self.post("outcomes", [{"assignment": each["id"]} | result for each in assignments])

    def report_totals(self, totals, **fields):
        """`totals` has each arm's count and sum."""
        rows = [
            {"arm": arm, "count": count, "sum": total} for arm, (count, total) in totals.items()
        ]
        return self.post("outcomes", [row | {"mode": "increment"} | fields for row in rows])

    def upload_csv(self, text, idempotency_key):
        headers = {"Content-Type": "text/csv", "Idempotency-Key": idempotency_key}
        self.retries.append(self.build_post("outcomes", text=text, headers=headers))
        return self.run_step(self.retries[-1])

    def run_review(self, **options):
        return self.run_step({"type": "review", **options})

    def run_audit(self):
        return self.run_step({"type": "audit", "test": self.test_id})


def create_keys(recorder):
    return {
        role: recorder.send_request("POST /v1/keys", {"name": f"the-{role}", "role": role})[
            "secret"
        ]
        for role in ("admin", "analyst", "runner")
    }


def create_stored_states(recorder, keys):
    """Leaves one test in each state that must survive in a database. Adds to `keys`."""
    tests = []

    def create_test(name, design):
        tests.append(ScriptedTest(recorder, f"states-{name}", design, keys))
        return tests[-1]

    create_test("minimum_time", build_threshold(stopping={"min_seconds": 10})).assign(1)
    test = create_test("expired", build_threshold(outcome=WINDOW))
    assignments = test.assign(3)
    recorder.advance_clock(400)
    test.report(assignments[:1], value=1)
    test.assign(2)
    test = create_test("sums", GROUPS["threshold_windows"]["sums"])
    create_test("outage", build_threshold(outcome=MISSING)).assign(3)
    recorder.advance_clock(100, is_outage=True)
    tests[-1].assign(1)
    test.report(test.assign(2) * 2, value=0.25)

    create_test("review_failed", build_strategy()).run_review(error="failure")
    create_test("review_leased", build_strategy("searches")).run_review(error="kill")
    create_test("review_due", build_strategy())
    test = create_test("lcb", build_threshold(sampling={"rule": "lcb"}))
    test.report(test.assign(4)[:3], value=0)
    create_test("paused", build_beats_control()).post("pause", REASON)
    test = create_test("archived", build_threshold())
    for action in ("stop", "archive", "unarchive", "archive"):
        test.post(action, REASON)
    for name in ("mismatch", "acknowledged"):
        test = create_test(name, build_beats_control(arms=["a", "b"]))
        test.get("/allocation")
        test.report_totals({"a": (300, 100), "b": (100, 35)}, allocation=1)
    test.post("acknowledge", REASON)
    test = create_test("losses", build_threshold(arms=["a"]))
    for assignment in test.assign(12):
        test.post(f"assignments/{assignment['id']}/cancel")
    test.report(test.assign(14), value=1)
    test = create_test("only_successes", build_threshold(**CALLER))
    test.post("outcomes", [{"arm": "a", "value": 1}] * 15)
    test = create_test("pooled", build_threshold(arms=["a"]))
    test.assign(4)
    test.report_totals({"a": (4, 2)})
    test.assign(2)
    test = create_test("upload", build_threshold(stopping={"min_observations": 10**6}))
    test.upload_csv("arm,count,sum,mode\na,4,2,increment\nb,3,1,increment\n", "monday")
    test = create_test("provisional", build_dose_finding(cohort_size=6))
    test.report(test.assign(6)[:3], toxicity=True)
    test = create_test("overdose", build_trial(build_threshold()))
    test.post("history", {"history": "1NNN 2NNN 3TTT"} | REASON)
    first, second, third = (f"assignments/{each['id']}" for each in test.assign(3))
    test.post("outcomes", {"assignment": first.split("/")[1], "toxicity": True})
    test.post(f"{first}/correct-toxicity", {"toxicity": False} | REASON)
    test.post(f"{second}/dose-given", {"arm": "d1"} | REASON)
    test.post(f"{third}/not-evaluable", REASON)
    for action in ("close-arm", "reopen-arm", "close-arm"):
        test.post(action, {"arm": "d2"} | REASON)

    webhook = {"url": "https://hooks.example/one", "test": "states-paused"}
    recorder.send_request("POST /v1/webhooks", webhook)
    for name in ("scoped", "revoked"):
        request = {"name": name, "role": "runner", "tests": ["states-paused"]}
        keys[name] = recorder.send_request("POST /v1/keys", request)["secret"]
    recorder.send_request("POST /v1/keys/revoked/revoke")
    # Its primary key must never be used again.
    recorder.send_request(f"DELETE {ScriptedTest(recorder, 'deleted', build_threshold()).path}")
    return tests


def read_listings(recorder, keys):
    send = recorder.send_request
    for query in ("limit=1000", "status=paused", "archived=true", "limit=2&cursor=9"):
        send(f"GET /v1/tests?{query}")
    for key in keys.values():
        for path in ("tests/states-paused", "tests/states-losses/log/sample", "tests?limit=2"):
            send(f"GET /v1/{path}", key=key)
    send("POST /ofrep/v1/evaluate/flags", {"context": {"targetingKey": "visitor"}})
    send("GET /v1/webhooks")
    send("POST /v1/tests/states-paused/stop")
    ScriptedTest(recorder, "deleted", build_threshold()).run_audit()
    send("POST /v1/tests", build_threshold(), headers={"Idempotency-Key": "generated-id"})
    send("POST /v1/keys", {"name": "revoked", "role": "runner"})
    for path in ("keys", "webhooks", "tests?limit=2"):
        send(f"GET /v1/{path}")


def record_states(recorder):
    keys = create_keys(recorder)
    recorder.send_request("POST /v1/webhooks", {"url": "https://hooks.example/all"})
    tests = create_stored_states(recorder, keys)
    recorder.record_step({"type": "restart"})
    read_listings(recorder, keys)
    for test in tests:
        test.get()
        test.get("/export")
    for test in tests:
        test.finish(0, 4)


def simulate(recorder, design, means, **options):
    status = recorder.player.send_request("POST /v1/tests", design).json
    arms = [arm["id"] for arm in status.get("arms", [])] or "abc"
    request = {"test": design, "means": dict(zip(arms, means * len(arms), strict=False))}
    if "trial" in status and design["question"]["type"] != "tolerated_dose":
        request["toxicities"] = dict(zip(arms[::-1], [0.5, 0.2, 0.05, 0.02], strict=False))
    defaults = {"runs": 6, "seed": 7, "cap": 300, "time_limit": 60}
    request = {
        name: each for name, each in (request | defaults | options).items() if each is not None
    }
    recorder.send_request("POST /v1/simulations", request)


def build_simulation_script(group):
    def record_simulations(recorder):
        by_value = [{"at_most": 0.4, "assignments": 4}, {"at_least": 0.9, "assignments": 1}]
        drift = {"swing": {"amplitude": 0.03, "period": 50}, "step": {"change": 0.02, "after": 20}}
        conditions = [
            {"delay": {"assignments": 2, "by_arm": {"b": 3}, "by_value": by_value}, "batch": 4},
            {"batch": {"size": 5, "growth": 0.3, "largest": 60}, "budget": 80},
            {"drift": drift, "batch": 10},
        ]
        for index, design in enumerate(GROUPS[group].values()):
            design = design | {"stopping": design.get("stopping", {}).copy()}
            design["stopping"].pop("min_seconds", None)
            if design.get("assigned_by") == "caller":
                design = {"sampling": UNIFORM} | design
            simulate(recorder, design, [0.1, 0.2, 0.9], cap=120 if "safety" not in design else None)
            is_guarded = "cleared" not in design.get("safety", {"cleared": True})
            options = {"drift": drift, "budget": 30} if is_guarded else conditions[index % 3]
            simulate(recorder, design, [0.85, 0.7, 0.1], **options)

    return record_simulations


def record_protocols(recorder):
    for target in (0.05, 0.2, 0.25, 0.3, 0.4, 0.6):
        recorder.send_request("POST /v1/dose-protocols", {"target": target, "doses": 4})
    histories = ["1NNN 2NTN", "1TTT", "1NNN 2NNN 3NNN", "1NNN 2TTT 1NNN", "1NTN 1NNN 2NNN 3TTN"]
    for history in [*histories, "1nnt, 2n", "4NNN", "0N", "1NXN", "NNN", "1", "1TTT 2NNN"]:
        request = {"target": 0.3, "doses": 3, "history": history, "cohort_sizes": [2, 1, 3]}
        recorder.send_request("POST /v1/dose-protocols", request | {"patients": 9})


def record_invalid_designs(recorder):
    for design in INVALID_DESIGNS:
        assert not recorder.send_request("POST /v1/tests", design), design


def record_simulation_options(recorder):
    means, bounded = [0.1, 0.2, 0.9], FAMILIES["bounded"]
    threshold = build_threshold()
    for outcome in (bounded, FAMILIES["student"], {"family": "bernoulli"}):
        for sigma in (0.2, 5):
            simulate(recorder, build_threshold(outcome=outcome), means, sigma=sigma)
    for options in (
        {"budget": 301},
        {"toxicities": {"a": 0.1}},
        {"drift": {"step": {"change": 0.5, "after": 5}}},
        {"delay": {"by_arm": {"unknown": 1}}},
        {"seed": None, "runs": None, "cap": 40},
    ):
        simulate(recorder, threshold, means, **options)
    simulate(recorder, threshold, [0.1, 0.2, 1.5])
    recorder.send_request("POST /v1/simulations", {"test": threshold, "means": {"a": 0.5}})
    simulate(recorder, build_threshold(stopping={"min_seconds": 5}), means)
    simulate(recorder, build_best_arm(**CALLER), means)
    simulate(recorder, build_dose_finding(), means, batch=3)
    simulate(recorder, build_beats_control(epsilon=0.1), [0.5, 0.5, 0.5], cap=None)
    simulate(recorder, build_beats_control({"margin": 0.3}), [0.5, 0.6, 0.4], cap=None)
    simulate(recorder, build_strategy(stopping={"min_observations": 200}), means)


def record_search_analyses(recorder):
    for structure in (EITHER, NESTED, MAJORITY):
        experiments = [
            each | {"estimate": 0.3} if each.keys() == {"id", "cost"} else each
            for each in structure["experiments"]
        ]
        order = {"form": "order", "order": [each["id"] for each in experiments]}
        recorder.send_request("POST /v1/search/analyze", {"structure": structure, "epsilon": 0.5})
        for options in (
            {"epsilon": 0.5, "mermaid": True},
            {"strategy": order, "strategy_class": "depth_first"},
            {"results": {"a": False}},
        ):
            request = {"structure": structure | {"experiments": experiments}} | options
            recorder.send_request("POST /v1/search/analyze", request)


def record_forecasts(recorder):
    """Tests whose means sit at the boundary, so that their statuses give advice."""
    limits = {"unlimited": {}, "epsilon": {"epsilon": 0.01}}
    limits["maximum"] = {"stopping": {"max_observations": 9000}}
    for name, fields in limits.items():
        for index, build_design in enumerate([build_threshold, build_best_arm, build_best_move]):
            test = ScriptedTest(recorder, f"{name}-{index}", build_design(**fields, **CALLER))
            test.report_totals({"a": (2000, 1002), "b": (2000, 1000), "c": (2000, 999)})
            test.get()
            test.run_audit()
        test = ScriptedTest(recorder, f"{name}-losses", build_threshold(arms=["a"], **fields))
        for _ in range(3):
            assignments = test.assign(40)
            test.report(assignments[:19], value=1)
            test.report(assignments[19:32], value=0)
            for assignment in assignments[32:]:
                test.post(f"assignments/{assignment['id']}/cancel")
            test.get()
        for _ in range(2):
            test.post("vouch", REASON)
        test.run_audit()


def record_conflicts(recorder):
    test = ScriptedTest(recorder, "ids", build_threshold(**CALLER))
    for value in (1, 1, 0):
        test.post("outcomes", {"arm": "a", "value": value, "id": "reused"})
    test.post("corrections", {"position": 1, "results": {"a": True}} | REASON)
    test.run_audit()

    test = ScriptedTest(recorder, "history", build_dose_finding(max_observations=9))
    for history in ("1NNN", "1NNN", "1NTN", "1NNN 2NNN 3NNN 3NNN"):
        test.post("history", {"history": history} | REASON)
    test.run_audit()

    test = ScriptedTest(recorder, "searches", build_strategy("searches", NESTED))
    test.run_review()
    assignments = test.assign(1)
    for results in ({"unknown": True}, {"a": False, "b": True}, {"b": True}):
        test.report(assignments, results=results)
    # The second review starts when the first one's lease has expired, and finishes before it.
    test = ScriptedTest(recorder, "lease", build_strategy())
    clock = {"type": "clock", "time": recorder.player.now + 3600}
    test.run_review(during=[clock, {"type": "review"}])
    test.run_audit()

    webhook = recorder.send_request("POST /v1/webhooks", {"url": "https://hooks.example/one"})
    for _ in range(2):
        recorder.send_request(f"DELETE /v1/webhooks/{webhook['id']}")


SCRIPTS = {
    "invalid_designs": record_invalid_designs,
    "options-simulations": record_simulation_options,
    "search_analyses": record_search_analyses,
    "forecasts": record_forecasts,
    "conflicts": record_conflicts,
    "states": record_states,
    "dose_protocols": record_protocols,
    **{f"{group}-simulations": build_simulation_script(group) for group in GROUPS},
}
