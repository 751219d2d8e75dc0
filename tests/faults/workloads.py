"""What the clients do. Each workload is a generator, which yields when it has nothing open."""

from itertools import count, cycle

from tests.support.client import ENDLESS, build_threshold, build_totals

_TWO_ARMS = {"arms": ["a", "b"]}
_TREE = {"type": "best_move", "tree": {"max": [{"min": ["a", "c"]}, "b"]}}
_CONTROLLED = {"question": {"type": "beats_control", "control": "b"}, **_TWO_ARMS}
_BEST = {"question": {"type": "best_arm"}, **_TWO_ARMS}
_THRESHOLD = {"question": build_threshold(), **_TWO_ARMS}

# By arm, only a value tells one outcome from another, so there the values are continuous.
ENDLESS_DESIGNS = {
    "single": _THRESHOLD | ENDLESS,
    "batches": {"question": _TREE} | ENDLESS,
    "units": _BEST | ENDLESS,
    "window": _CONTROLLED | ENDLESS | {"outcome": {"window_seconds": 1, "default": 0}},
    "by-arm": _THRESHOLD | ENDLESS | {"outcome": {"family": "gaussian", "sigma": 1}},
}
_SHORT_DESIGNS = [_THRESHOLD, _BEST, {"question": _TREE}, _CONTROLLED]


def _draw_outcome(client, assignment, arm):
    probability = 0.02 if arm == "b" else 0.98
    return {
        "assignment": assignment,
        "arm": arm,
        "value": int(client.random.random() < probability),
    }


def _pick_fields(outcome, *names):
    return {name: outcome[name] for name in names if name in outcome}


def _build_report(outcome):
    return _pick_fields(outcome, "assignment", "value", "id")


def _format_csv(outcomes):
    columns = list(outcomes[0])
    rows = [columns, *([str(each[name]) for name in columns] for each in outcomes)]
    return "".join(",".join(row) + "\n" for row in rows)


def _draw_measurement(client, **more):
    return {"arm": client.random.choice("ab"), "value": client.random.gauss(0, 1), **more}


def report_singly(client):
    while True:
        assigned = client.post("single", "next", {})
        observed = _draw_outcome(client, assigned["assignment"], assigned["arm"])
        client.post("single", "outcomes", _build_report(observed), [observed], key=False)
        yield


def report_batches(client):
    for as_file in cycle([False, True]):
        size = client.random.randint(2, 20)
        assignments = client.post("batches", "assignments", {"count": size})["assignments"]
        observed = [_draw_outcome(client, each["id"], each["arm"]) for each in assignments]
        report = list(map(_build_report, observed))
        client.post("batches", "outcomes", _format_csv(report) if as_file else report, observed)
        yield


def report_by_unit(client):
    while True:
        unit = client.generate_id()
        assigned = client.post("units", "next", {"unit": unit}, key=False)
        observed = _draw_outcome(client, assigned["assignment"], assigned["arm"]) | {
            "id": client.generate_id()
        }
        report = {"unit": unit, **_pick_fields(observed, "value", "id")}
        client.post("units", "outcomes", report, [observed], key=False)
        yield


def report_within_window(client):
    """Of three users, one converts now, one a round later, and one never."""
    overdue = []
    while True:
        names = [client.generate_id() for _ in range(3)]
        prompt, slow, _ = client.post("window", "assignments", {"units": names})["assignments"]
        for assigned in (prompt, *overdue):
            observed = {"assignment": assigned["id"], "arm": assigned["arm"], "value": 1}
            client.post("window", "outcomes", {"unit": assigned["unit"], "value": 1}, [observed])
        overdue = [slow]
        yield


def report_increments(client):
    for by_key in cycle([True, False]):
        named = {} if by_key else {"id": client.generate_id()}
        sent = build_totals(client.random.choice("ab"), 7, client.random.gauss(0, 3), **named)
        client.post("by-arm", "outcomes", sent, [sent], key=by_key)
        yield


def upload_files(client):
    for by_key in cycle([True, False]):
        rows = [
            _draw_measurement(client, **({} if by_key else {"id": client.generate_id()}))
            for _ in range(30)
        ]
        client.post("by-arm", "outcomes", _format_csv(rows), rows, key=by_key)
        yield


def send_conflicting_reports(client):
    """Only the last outcome is wrong, and only the engine can tell."""
    for as_file in cycle([True, False]):
        rows = [_draw_measurement(client, id=client.generate_id()) for _ in range(5)]
        rows.append(_draw_measurement(client, id=rows[0]["id"]))
        body = _format_csv(rows) if as_file else rows
        client.post("by-arm", "outcomes", body, rows, expected=(409,))
        yield


def run_tests_to_decision(client):
    """Create, report and ask until the decision, then race the others to the next test."""
    for number in count():
        test = f"brief-{number}"
        design = {"id": test, **_SHORT_DESIGNS[number % len(_SHORT_DESIGNS)]}
        client.post(test, "/v1/tests", design, key=False, expected=(200, 201))
        assigned = client.post(test, "next", {})
        while assigned["assignment"]:
            observed = _draw_outcome(client, assigned["assignment"], assigned["arm"])
            assigned = client.post(test, "next", {"outcome": _build_report(observed)}, [observed])
        yield


WORKLOADS = [
    *[run_tests_to_decision] * 12,
    *[report_singly, report_by_unit, report_within_window, report_increments] * 3,
    *[report_batches, upload_files] * 3,
    *[send_conflicting_reports] * 2,
]
