"""Metrics, logs and request ids, from a real node."""

import os
import signal
import subprocess
import sys
from datetime import datetime

import pytest
import sqlalchemy as sa

from murphy.api.authentication import Authenticator
from murphy.cli.local_server import run_local_server
from tests.server.support import build_serve_command, read_metric, read_response, run_node
from tests.support.client import build_totals
from tests.support.receiver import wait_until
from tests.support.storage import expire_due_tests, on_postgresql

# A route that fails with its caller's secrets in the message.
FAILING_SERVER = """
from flask import request
from murphy.api.operation import Routes
from murphy.api.routes import GROUPS
from murphy.cli.serve import run_server
import os

routes = Routes("Faulty", "")

@routes.add_operation("GET", "/fail/<unit>", responses={})
def fail(call, unit):
    raise KeyError(unit, request.headers["Authorization"]) from ValueError(unit)

location = os.environ["MURPHY_DATABASE"]
run_server("127.0.0.1", 0, location, 1, groups=[*GROUPS, routes], log_level="info")
"""


def test_counts_are_summed_over_workers_and_outlive_one(tmp_path):
    with run_node(tmp_path / "murphy.db", tmp_path / "log", workers=2) as node:
        wait_until(lambda: node.read_metric("murphy_worker_starts_total") == 2)
        test = node.api.create_test(id="private-name")
        connections = []

        def list_serving_pids():
            return [line["pid"] for line in node.read_log() if line.get("operation") == "next_arm"]

        def reach_both_workers():
            connections.extend(
                node.connect(node.build_post(f"{test.path}/next")) for _ in range(32)
            )
            for connection in connections[-32:]:
                with connection:
                    assert read_response(connection).status == 200
            wait_until(lambda: len(list_serving_pids()) == len(connections))
            return set(list_serving_pids()) == set(node.list_workers())

        # One of them may still be loading.
        wait_until(reach_both_workers)
        node.client.headers["Connection"] = "close"
        node.api.get("/private-path", expect=404)
        wait_until(
            lambda: node.read_metric("murphy_requests_total", operation="none", status="404")
        )

        os.kill(list_serving_pids()[0], signal.SIGKILL)
        wait_until(lambda: any("SIGKILL" in line["message"] for line in node.read_log()))
        wait_until(lambda: node.read_metric("murphy_worker_starts_total") == 3)
        text = node.client.get("/metrics").text
    assert read_metric(text, "murphy_requests_total", operation="next_arm", status="200") == len(
        connections
    )
    assert read_metric(text, "murphy_request_duration_seconds_count", operation="next_arm") == len(
        connections
    )
    assert "private" not in text


def test_the_backlog(api, store, clock):
    def read_backlog():
        text = api.get("/metrics")
        ages = [
            read_metric(text, "murphy_overdue_seconds", work=w) for w in ("windows", "webhooks")
        ]
        return [*ages, read_metric(text, "murphy_webhook_messages_pending")]

    api.post("/v1/webhooks", {"url": "http://127.0.0.1:1/never-sent"}, expect=201)
    api.create_test(outcome={"window_seconds": 10, "default": 1}).next()
    assert read_backlog() == [0, 0, 0]
    api.create_test().report(build_totals("a", 100, 100))
    clock.now += 70
    assert read_backlog() == [pytest.approx(60, abs=1), 70, 1]
    expire_due_tests(store)
    assert read_backlog() == [0, 70, 1]


@on_postgresql
def test_logs_are_json_with_ids_and_no_secrets(location, tmp_path):
    url = sa.make_url(location)
    url = url.set(password=url.password or "the-database-password")
    location, command = (
        url.render_as_string(hide_password=False),
        [sys.executable, "-c", FAILING_SERVER],
    )
    with run_node(location, tmp_path / "log", command=command) as node:
        test, unit, token = (
            node.api.create_test(id="t"),
            "ann@example.com",
            Authenticator(node.key).create_token(),
        )
        named = node.api.post("/v1/keys", {"name": "n", "role": "runner"}, expect=201)["secret"]
        node.api.use_key(named).get_handle("t").next(unit=unit)
        node.api.use_key(token).get(f"{test.path}/units/{unit}")
        node.api.get(f"/v1/tests/{named}?token={token}", expect=422)
        for broken in (f"GET /{unit} {named} x\r\n\r\n", f"GET / HTTP/1.1\r\n{named} x\r\n\r\n"):
            with node.connect(broken.encode()) as connection:
                assert read_response(connection).status == 400

        def get_request_id(sent, path=test.path):
            return node.client.get(path, headers={"X-Request-Id": sent}).headers["X-Request-Id"]

        generated = {get_request_id(sent) for sent in ("", 'a"b', "a b", "x" * 129)}
        assert [len(each) for each in generated] == [32] * 4
        assert get_request_id("mine-1", f"/fail/{unit}") == "mine-1"
        os.kill(node.pid, signal.SIGTERM)
        assert node.wait_for_exit() == 0

    lines, text = node.read_log(), node.log.read_text()
    assert not [secret for secret in (node.key, named, token, unit, url.password) if secret in text]
    assert all(datetime.fromisoformat(line["time"]) and line["level"] for line in lines)
    assert "gunicorn.error" in {line["logger"] for line in lines}
    assert [
        (line["operation"], line["test"], line["status"])
        for line in lines
        if line.get("request_id") in generated
    ] == [("get_test", "t", 200)] * 4
    failure, request = (line for line in lines if line.get("request_id") == "mine-1")
    assert (failure["error"]["type"], request["status"]) == ("builtins.KeyError", 500)
    assert "in fail" in failure["error"]["stack"]


def test_a_stalled_log_reader_blocks_no_request(tmp_path):
    command = build_serve_command(server__logs__MAX_QUEUED_LINES=10)
    with (
        subprocess.Popen(["sleep", "60"], stdin=subprocess.PIPE) as stalled_reader,
        run_local_server(
            str(tmp_path / "murphy.db"), command=command, log=stalled_reader.stdin
        ) as server,
        server.create_client() as client,
    ):
        try:
            # Several times what a pipe holds.
            for _ in range(1000):
                client.get("/health/live", headers={"X-Request-Id": "x" * 128}).raise_for_status()
            assert read_metric(client.get("/metrics").text, "murphy_log_lines_dropped_total") > 500
        finally:
            stalled_reader.kill()
