"""Real servers: several workers, the real clock, and SIGKILL."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count, takewhile
from threading import Event

import httpx

from murphy.api import limits
from murphy.cli.local_server import run_local_server
from tests.support.client import Api, build_design, build_totals, run_in_parallel
from tests.support.receiver import wait_until


def test_parallel_requests_over_two_workers(live_api):
    test = live_api.create_test()
    responses = run_in_parallel(lambda _: test.next(unit="u1"), range(16))
    assert len({response["assignment"] for response in responses}) == 1
    responses = run_in_parallel(lambda _: test.post("next", key="k"), range(16))
    assert len({response["assignment"] for response in responses}) == 1
    assert test.get_status()["open_assignments"] == 2

    test, twin = (live_api.create_test(arms=list("abcd"), seed=1) for _ in range(2))
    run_in_parallel(lambda _: [test.next() for _ in range(10)], range(20))
    assigned = test.get("assignments?limit=1000")["assignments"]
    assert [each["arm"] for each in assigned] == [each["arm"] for each in twin.assign(200)]
    assert min(Counter(each["arm"] for each in assigned)[arm] for arm in "abcd") > 25

    test = live_api.create_test()
    responses = run_in_parallel(lambda _: test.report(build_totals("a", 50, 50)), range(16))
    (decided,) = test.get_log("decided")
    assert [response["decision"] for response in (*responses, test.get_status())] == [
        decided["data"]
    ] * 17
    assert test.get_status()["observations"] == 800


def test_windows_and_minimum_durations_expire_without_a_request(live_api):
    silent = live_api.create_test(outcome={"window_seconds": 0.2, "default": 1})
    early = live_api.create_test(stopping={"min_seconds": 0.2})
    silent.assign(100)
    assert early.report(build_totals("a", 100, 100))["decision"] is None
    for test in (silent, early):
        wait_until(lambda test=test: test.get_status()["decision"])
        (decided,) = test.get_log("decided")
        assert (decided["by"], decided["data"]["verdict"]) == ("murphy", "above")


def test_an_oversized_chunked_body_is_rejected_not_truncated(server, live_api):
    test = live_api.create_test()
    chunks = iter([b'{"arm": "a", "value": 1}'.ljust(limits.BODY_BYTES), b"x"])
    with server.create_client() as client:
        assert client.post(f"{test.path}/outcomes", content=chunks).status_code == 413
    assert test.get_status()["observations"] == 0


def test_eight_servers_start_together_on_an_empty_database(location):
    with ExitStack() as stack:

        def start_server(_):
            client = stack.enter_context(
                closing(stack.enter_context(run_local_server(location)).create_client())
            )
            api = Api.from_http_client(client)
            api.post("/v1/tests", build_design(id="t"), expect=(200, 201))
            return api.get_handle("t")

        tests = run_in_parallel(start_server, range(8))
        assert (
            len({response["assignment"] for response in run_in_parallel(lambda t: t.next(), tests)})
            == 8
        )
        assert len(tests[0].get_log("created")) == 1


def test_kill_9_under_load_loses_nothing_and_counts_nothing_twice(location):
    serving, acknowledged, transport_errors, finishing = [], [], [], Event()

    def post_with_retries(test_id, route, body, key=None):
        while True:
            wait_until(lambda: serving)
            try:
                with suppress(IndexError):
                    return serving[0].get_handle(test_id).post(route, body, key=key)
            except httpx.TransportError as error:
                transport_errors.append(error)

    def report_until_done(name):
        for step in takewhile(lambda _: not finishing.is_set(), count()):
            tag = f"{name}-{step}"
            assignment = post_with_retries("single", "next", {}, key=tag)["assignment"]
            post_with_retries("single", "outcomes", {"assignment": assignment, "value": step % 2})
            post_with_retries("totals", "outcomes", build_totals("a", 3, 1), key=tag)
            post_with_retries("totals", "outcomes", build_totals("b", 3, 1, id=tag))
            acknowledged.append((assignment, step % 2))

    with ThreadPoolExecutor(8) as pool, ExitStack() as stack:
        stack.callback(finishing.set)
        stack.callback(serving.clear)
        callers = [pool.submit(report_until_done, name) for name in range(8)]
        for is_last in (False, False, True):
            # Leaving this block sends SIGKILL to the master and its workers.
            with run_local_server(location, workers=2) as server:
                api = Api.from_http_client(stack.enter_context(server.create_client()))
                for name in ("single", "totals"):
                    endless = build_design(id=name, stopping={"min_observations": 10**9})
                    api.post("/v1/tests", endless, expect=(200, 201))
                serving.append(api)
                target_count = len(acknowledged) + 25
                wait_until(lambda target_count=target_count: len(acknowledged) >= target_count)
                if is_last:
                    finishing.set()
                    for caller in callers:
                        caller.result()
                    stored = api.get_all_pages("/v1/tests/single/assignments", "assignments")
                    single, by_totals = (
                        api.get_handle("single").get_status(),
                        api.get_handle("totals").get_status(),
                    )
            serving.clear()
    assert transport_errors
    assert sorted((each["id"], each["value"]) for each in stored) == sorted(acknowledged)
    assert single["observations"] == len(acknowledged)
    assert [arm["observations"] for arm in by_totals["arms"]] == [3 * len(acknowledged)] * 2
