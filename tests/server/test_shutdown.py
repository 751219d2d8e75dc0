"""SIGTERM."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path
from threading import Event

import httpx
import pytest
import sqlalchemy as sa

from murphy.jobs.process_pool import ProcessPool
from murphy.jobs.threads import JobThreads
from murphy.store.tables import webhooks
from tests.api import test_best_strategy as strategies
from tests.server.support import assert_is_problem, list_children, read_response, run_node
from tests.support.client import build_design
from tests.support.receiver import make_responder, run_receiver, wait_until
from tests.support.storage import run_due_reviews


def is_refusing_connections(node):
    try:
        node.connect().close()
    except ConnectionError:
        return True


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_sigterm_finishes_work_in_flight_and_cleans_up(location, api, store, tmp_path):
    may_respond = Event()

    def respond_late(handler):
        may_respond.wait(30)
        make_responder(204)(handler)

    with (
        run_receiver(respond_late) as receiver,
        run_node(location, tmp_path / "log", webhook_hosts=[receiver.host]) as node,
    ):
        node.api.post("/v1/webhooks", {"url": receiver.url}, expect=201)
        node.api.create_test().post("stop")
        node.api.post(
            "/v1/simulations", {"test": build_design(), "means": {"a": 1, "b": 1}, "runs": 10}
        )
        wait_until(lambda: receiver.received)
        (worker,) = node.list_workers()
        # In order of creation: the resource tracker of multiprocessing, and the pool's child.
        tracker, child = sorted(list_children(worker))
        maps = Path(f"/proc/{worker}/maps").read_text().split()
        (directory,) = {Path(word).parent for word in maps if word.endswith("counter_0.db")}
        assert directory.stat().st_mode & 0o777 == 0o700

        test = node.api.create_test()
        request = node.build_post(f"{test.path}/next")
        with node.connect(request[:-1]) as sending, node.connect() as pending, node.connect(b"GET"):
            node.api.get("/health")
            os.kill(node.pid, signal.SIGTERM)
            wait_until(lambda: is_refusing_connections(node))
            pending.sendall(node.build_headers("GET /health"))
            sending.sendall(request[-1:])
            assert_is_problem(read_response(pending), 503)
            last = read_response(sending)
            assert (last.status, last.headers["Connection"]) == (200, "close")
            may_respond.set()
            assert node.wait_for_exit() == 0
        assert not directory.exists()
        assert not any(os.path.exists(f"/proc/{pid}") for pid in (worker, child))
        # The tracker exits by itself once its pipe closes, and the worker may not wait for that.
        wait_until(lambda: not os.path.exists(f"/proc/{tracker}"))
    assert {line["level"] for line in node.read_log()} == {"info"}
    assert api.get_handle(test.id).get_status()["open_assignments"] == 1
    (hook,) = api.get_all_pages("/v1/webhooks", "webhooks")
    assert (hook["pending"], hook["delivered"]) == (0, 1)
    with store.database.open_connection() as connection:
        assert connection.scalar(sa.select(webhooks.c.busy_until == webhooks.c.last_attempt_at))


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_worker_exits_with_its_master(cause, tmp_path):
    with run_node(tmp_path / "murphy.db", tmp_path / "log") as node, node.connect():
        node.api.get("/health")
        os.kill(node.pid, cause)

        def has_stopped():
            try:
                node.client.get("/health/live")
            except httpx.TransportError:
                return True

        wait_until(has_stopped)
        wait_until(lambda: any("Worker exiting" in line["message"] for line in node.read_log()))


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_shutdown_releases_a_running_review(api, store, open_store, clock, monkeypatch):
    run_job = ProcessPool.run_job
    monkeypatch.setattr(
        ProcessPool, "run_job", lambda pool, *_, **limit: run_job(pool, time.sleep, 50, **limit)
    )
    test = strategies.create_strategy_test(api)
    test.report(strategies.DECISIVE_TOTALS)
    with closing(JobThreads(store)):
        wait_until(lambda: test.get_log("review_started"))
    monkeypatch.undo()
    # Much less than the lease.
    clock.now += 3
    run_due_reviews(open_store())
    assert test.get_status()["decision"]["verdict"] == "strategy"
