"""One benchmark case per feature: its setup, the timed work, and a check of the result."""

import json
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from benchmarks.speed import designs, loading
from benchmarks.speed.bare_client import BareClient
from benchmarks.speed.designs import Api
from benchmarks.speed.harness import Harness
from benchmarks.speed.report import check_equal
from murphy.store.database import open_database
from murphy.store.store import Store

CYCLES = 10
_WEBHOOK_TIMEOUT_SECONDS = 120


class Case(NamedTuple):
    send_requests: Callable[[Any], Any] | None  # given a client, bare or not
    check: Callable[[Any], object]  # given the call's result, or what the command printed
    command: Sequence[object] = ()


def _make_count_check(expected: int, count: Callable[[Any], int] = len) -> Callable[[Any], None]:
    def check(result: Any) -> None:
        check_equal(
            "Items", count(json.loads(result) if isinstance(result, str) else result), expected
        )

    return check


def _make_stored_check(harness: Harness, test: str, outcomes: int) -> Callable[[Any], object]:
    return lambda _: designs.check_stored_outcomes(harness.http, test, outcomes)


def _save_request(harness: Harness, request: dict) -> Path:
    file = harness.generate_path("json")
    file.write_text(json.dumps(request))
    return file


# Fixtures that read-only cases share, through `Harness.get_or_create`.


def _create_tests(harness: Harness, count: int) -> list[str]:
    return loading.add_tests(harness.server, count)


def _create_keys(harness: Harness, count: int) -> list[dict]:
    return [harness.http.create_key(uuid4().hex, "runner") for _ in range(count)]


def _create_long_test(harness: Harness, outcomes: int) -> str:
    return designs.create_with_outcomes(
        harness.http, designs.build_threshold(), outcomes, batch=100
    )


def _create_unbatched_test(harness: Harness, outcomes: int) -> str:
    test = designs.create_test(harness.http, designs.build_threshold())
    _run_cycles(test, outcomes, _draw_value_outcome, harness.http)
    return test


def _create_wide_test(harness: Harness, design: Callable[[int], dict], arms: int) -> str:
    return designs.create_with_outcomes(harness.http, design(arms), 20 * arms)


def _create_backup(harness: Harness, outcomes: int) -> Path:
    harness.get_or_create(_create_long_test, outcomes)
    harness.run_cli(
        "backup", file := harness.generate_path("backup"), "--database", harness.server.database
    )
    return file


def _count_log_entries(harness: Harness, test: str) -> int:
    return harness.http.get(f"/v1/tests/{test}/log/sample")["latest"][0]["seq"]


# Tests and their loop.


def prepare_create_test(harness: Harness, arms: int) -> Case:
    design = designs.build_threshold(arms)
    return Case(lambda api: api.create_test(design)["arms"], _make_count_check(arms))


def _draw_value_outcome(response: dict) -> dict:
    return designs.draw_outcome(response["assignment"])


def _draw_search_outcome(response: dict) -> dict:
    results = {
        name: bool(designs.draw_bit()) for name in designs.build_arm_ids(designs.EXPERIMENTS)
    }
    return {"assignment": response["assignment"], "results": results}


def _run_cycles(test: str, count: int, draw_outcome: Callable[[dict], dict], api: Api) -> int:
    response, accepted = api.next(test), 0
    for _ in range(count):
        response = api.next(test, outcome=draw_outcome(response))
        accepted += response["outcome"]["accepted"]
    return accepted


def prepare_cycles(design: Callable[[int], dict], harness: Harness, arms: int) -> Case:
    test = harness.get_or_create(_create_wide_test, design, arms)
    before = harness.http.test(test)["observations"]
    return Case(
        partial(_run_cycles, test, CYCLES, _draw_value_outcome),
        _make_stored_check(harness, test, before + CYCLES),
    )


def prepare_strategy_cycles(mode: str, harness: Harness, cycles: int) -> Case:
    test = designs.create_test(harness.http, designs.build_best_strategy(mode))

    def check(accepted: int) -> None:
        harness.http.delete_test(test)  # Or its reviews would run beside the next feature.
        check_equal("Accepted", accepted, cycles)

    return Case(
        partial(
            _run_cycles,
            test,
            cycles,
            _draw_value_outcome if mode == "samples" else _draw_search_outcome,
        ),
        check,
    )


def prepare_dose_cycles(harness: Harness, patients: int) -> Case:
    test = designs.create_test(harness.http, designs.build_tolerated_dose(patients + 1))

    def draw_outcome(response: dict) -> dict:
        return {"assignment": response["assignment"], "value": int(response["arm"] >= "a3")}

    return Case(
        partial(_run_cycles, test, patients, draw_outcome),
        _make_stored_check(harness, test, patients),
    )


def prepare_assign_units(harness: Harness, count: int) -> Case:
    test, units = (
        designs.create_test(harness.http, designs.build_best_arm()),
        designs.build_arm_ids(count),
    )
    return Case(lambda api: api.assign(test, units=units)["assignments"], _make_count_check(count))


def prepare_report_batch(harness: Harness, count: int) -> Case:
    test = designs.create_test(harness.http, designs.build_threshold())
    outcomes = list(
        map(designs.draw_outcome, designs.create_assignments(harness.http, test, count))
    )
    return Case(lambda api: api.report(test, outcomes), _make_stored_check(harness, test, count))


def prepare_allocation(harness: Harness, arms: int) -> Case:
    test = designs.create_test(harness.http, designs.build_best_arm(arms))

    def send_requests(http: BareClient) -> None:
        split = http.get(f"/v1/tests/{test}/allocation")
        totals = {"allocation": split["version"], "count": 100, "sum": 50, "mode": "increment"}
        http.report(test, [totals | {"arm": arm["id"]} for arm in split["arms"]])

    return Case(send_requests, _make_stored_check(harness, test, 100 * arms))


def prepare_upload(harness: Harness, rows: int) -> Case:
    """Each row has an id, which costs a look-up and a receipt."""
    test = designs.create_test(harness.http, designs.build_beats_control(2))
    lines = (f"user-{row},a{row % 2},1,{designs.draw_bit()}\n" for row in range(rows))
    file = f"id,arm,allocation,value\n{''.join(lines)}".encode()
    path, headers = f"/v1/tests/{test}/outcomes", {"Content-Type": "text/csv"}
    return Case(
        lambda http: http.send("POST", path, file, headers).read(),
        _make_stored_check(harness, test, rows),
    )


def prepare_correction(harness: Harness, outcomes: int) -> Case:
    test = harness.get_or_create(_create_long_test, outcomes)
    first = harness.http.get(f"/v1/tests/{test}/assignments?limit=1")["assignments"][0]
    change = {"assignment": first["id"], "value": 1 - first["value"], "reason": "Misread"}
    return Case(
        lambda api: api.correct(test, change),
        lambda _: check_equal(
            "The value", next(harness.http.assignments(test))["value"], 1 - first["value"]
        ),
    )


def prepare_void(harness: Harness, count: int) -> Case:
    test, units = (
        designs.create_test(harness.http, designs.build_best_arm()),
        designs.build_arm_ids(count),
    )
    harness.http.assign(test, units=units)
    path = f"/v1/tests/{test}/void"
    return Case(
        lambda http: http.post(path, {"units": units})["voided"], _make_count_check(count, int)
    )


def prepare_stop_and_delete(harness: Harness, outcomes: int) -> Case:
    test = designs.create_with_outcomes(harness.http, designs.build_threshold(), outcomes)

    def send_requests(api: Api) -> str:
        status = api.steer(test, "stop")["status"]
        api.delete_test(test)
        return status

    return Case(send_requests, lambda status: check_equal("The status", status, "stopped"))


# Reading.


def prepare_status(design: Callable[[int], dict], harness: Harness, arms: int) -> Case:
    test = harness.get_or_create(_create_wide_test, design, arms)
    check = _make_count_check(
        len(harness.http.test(test)["arms"]), lambda response: len(response["arms"])
    )
    return Case(lambda api: api.test(test), check, ["tests", "show", test, "--json"])


def prepare_list_tests(harness: Harness, count: int) -> Case:
    harness.get_or_create(_create_tests, count)
    return Case(
        lambda api: list(api.tests()), _make_count_check(count), ["tests", "list", "--json"]
    )


def prepare_list_assignments(harness: Harness, count: int) -> Case:
    test = harness.get_or_create(_create_long_test, count)
    return Case(lambda api: list(api.assignments(test)), _make_count_check(count))


def prepare_read_log(harness: Harness, outcomes: int) -> Case:
    test = harness.get_or_create(_create_long_test, outcomes)
    return Case(
        lambda api: list(api.log(test)), _make_count_check(_count_log_entries(harness, test))
    )


def prepare_dashboard_data(harness: Harness, outcomes: int) -> Case:
    test = harness.get_or_create(_create_long_test, outcomes)
    return Case(
        lambda http: (http.test(test), http.get(f"/v1/tests/{test}/log/sample")),
        _make_count_check(outcomes, lambda responses: responses[0]["observations"]),
    )


def prepare_one_flag(harness: Harness, arms: int) -> Case:
    test = harness.get_or_create(_create_wide_test, designs.build_best_arm, arms)
    path = f"/ofrep/v1/evaluate/flags/{test}"
    bodies = [{"context": {"targetingKey": uuid4().hex}} for _ in range(CYCLES)]
    return Case(
        lambda http: sum(http.post(path, body)["reason"] == "SPLIT" for body in bodies * 2),
        _make_count_check(2 * CYCLES, int),
    )


def _create_flags(harness: Harness, count: int) -> list[str]:
    return [designs.create_test(harness.http, designs.build_beats_control(2)) for _ in range(count)]


def prepare_all_flags(harness: Harness, count: int) -> Case:
    body = {
        "context": {"targetingKey": "user", "flags": harness.get_or_create(_create_flags, count)}
    }
    return Case(
        lambda http: http.post("/ofrep/v1/evaluate/flags", body)["flags"], _make_count_check(count)
    )


# Files.


def prepare_export(extension: str, harness: Harness, outcomes: int) -> Case:
    test, file = (
        harness.get_or_create(_create_long_test, outcomes),
        harness.generate_path(extension),
    )

    def check(_: object) -> None:
        with file.open() as lines:
            check_equal("Exported outcomes", sum('"outcome",' in line for line in lines), outcomes)
        file.unlink()

    return Case(lambda api: api.export(test, file), check, ["tests", "export", test, file])


def prepare_verify(in_batches: bool, harness: Harness, outcomes: int) -> Case:
    test = harness.get_or_create(
        _create_long_test if in_batches else _create_unbatched_test, outcomes
    )
    harness.http.export(test, file := harness.generate_path("jsonl"))
    expected_text = f" {_count_log_entries(harness, test):,} entries"
    return Case(
        None,
        lambda output: check_equal(expected_text, expected_text in output, True),
        ["verify", file],
    )


def prepare_backup(harness: Harness, outcomes: int) -> Case:
    harness.get_or_create(_create_long_test, outcomes)
    file = harness.generate_path("backup")
    return Case(
        None, lambda _: file.unlink(), ["backup", file, "--database", harness.server.database]
    )


def prepare_restore(harness: Harness, outcomes: int) -> Case:
    file, database = harness.get_or_create(_create_backup, outcomes), harness.create_database()

    def check(_: object) -> None:
        store = Store(open_database(database))
        status = store.reader.get_status(harness.get_or_create(_create_long_test, outcomes))
        store.close()
        check_equal("Restored outcomes", status["observations"], outcomes)

    return Case(None, check, ["restore", file, "--database", database])


# Work that needs no database.


def prepare_analysis(harness: Harness, count: int) -> Case:
    rng, names = random.Random(1), designs.build_arm_ids(count)
    experiments = [
        {"id": name, "cost": rng.uniform(1, 10), "estimate": rng.uniform(0, 0.01)} for name in names
    ]
    request = {"structure": {"experiments": experiments, "goal": {"or": names}}, "epsilon": 1}
    harness.get_or_create(_start_pool)
    check = _make_count_check(count, lambda response: len(response["strategy"]["order"]))
    return Case(
        lambda api: api.analyze(request),
        check,
        ["analyze", _save_request(harness, request), "--json"],
    )


def prepare_simulation(question: dict, harness: Harness, runs: int) -> Case:
    means = {"a0": 0.1, "a1": 0.2, "a2": 0.35}
    request = {"test": {"question": question, "arms": list(means)}, "means": means, "runs": runs}
    harness.get_or_create(_start_pool)
    check = _make_count_check(runs, lambda response: response["runs"] - response["cut_short"])
    command = ["simulate", _save_request(harness, request), "--json"]
    return Case(lambda api: api.simulate(request), check, command)


def _start_pool(harness: Harness) -> None:
    experiments = [{"id": "e", "cost": 1, "probability": 0.5}]
    harness.http.analyze({"structure": {"experiments": experiments, "goal": "e"}})


def prepare_protocol(harness: Harness, patients: int) -> Case:
    request = {"target": 0.3, "doses": 5, "patients": patients}
    return Case(
        lambda http: http.post("/v1/dose-protocols", request)["boundaries"],
        _make_count_check(patients),
    )


# Keys and webhooks.


def prepare_list_keys(harness: Harness, count: int) -> Case:
    harness.get_or_create(_create_keys, count)
    return Case(lambda api: list(api.keys()), _make_count_check(count), ["keys", "list", "--json"])


def prepare_create_key(harness: Harness, key_count: int) -> Case:
    harness.get_or_create(_create_keys, key_count)
    name = uuid4().hex
    return Case(
        lambda api: api.create_key(name, "runner"),
        _make_count_check(1, lambda key: key["name"] == name),
        ["keys", "create", name, "--role", "runner", "--json"],
    )


def prepare_webhooks(harness: Harness, count: int) -> Case:
    """From the first stop to the last message's arrival."""
    tests, received = _create_flags(harness, count), harness.receiver.received
    webhook_id = harness.http.post("/v1/webhooks", {"url": harness.receiver.url})["id"]
    received.clear()

    def send_requests(http: BareClient) -> None:
        for test in tests:
            http.steer(test, "stop")
        deadline = time.monotonic() + _WEBHOOK_TIMEOUT_SECONDS
        while len(received) < count and time.monotonic() < deadline:
            time.sleep(0.005)

    def check(_: object) -> None:
        harness.http.delete(f"/v1/webhooks/{webhook_id}")
        check_equal("Messages", len(received), count)

    return Case(send_requests, check)
