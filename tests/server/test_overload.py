"""Slow clients, malformed requests, and more requests than a worker can serve."""

import resource
import select
import socket
import sqlite3
import time
from contextlib import ExitStack, closing
from itertools import cycle, islice
from threading import Thread

import pytest

from murphy.server import concurrency_limiter
from murphy.server.worker import MAX_CONNECTIONS
from tests.server.support import assert_is_problem, build_serve_command, read_response, run_node
from tests.support.client import ENDLESS, run_in_parallel
from tests.support.receiver import wait_until


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    directory = tmp_path_factory.mktemp("overload")
    with run_node(directory / "murphy.db", directory / "log") as node:
        node.database = directory / "murphy.db"
        yield node


@pytest.fixture(scope="module")
def strict_node(tmp_path_factory):
    directory = tmp_path_factory.mktemp("strict")
    command = build_serve_command(
        server__client_socket__TIMEOUT_SECONDS=1.0, server__client_socket__MAX_BUFFERED_BYTES=2**20
    )
    with run_node(directory / "murphy.db", directory / "log", command=command) as node:
        yield node


@pytest.fixture
def close_later():
    with ExitStack() as stack:
        yield stack.enter_context


def test_200_clients_are_all_served(node):
    test = node.api.create_test(**ENDLESS)

    def send_requests(_):
        with node.connect() as connection:
            for _ in range(3):
                connection.sendall(node.build_post(f"{test.path}/next"))
                assert read_response(connection).status == 200

    run_in_parallel(send_requests, range(200))
    assert test.get_status()["open_assignments"] == 600


def test_slow_clients_hold_no_permit(node, close_later):
    test, body = node.api.create_test(**ENDLESS), b"{}".ljust(100_000)
    request = node.build_post(f"{test.path}/next", body)
    # Silent, within the headers, and within a large body.
    offsets = [0, 20, len(request) - 100] * (concurrency_limiter.MAX_RUNNING + 1)
    slow = [close_later(node.connect(request[:offset])) for offset in offsets]
    readers = [
        close_later(node.connect(node.build_headers("GET /ui/plotly.min.js"), 1024))
        for _ in range(33)
    ]
    for reader in readers:
        assert reader.recv(12) == b"HTTP/1.1 200"
    assert test.post("next", body)["assignment"]
    for connection, offset in zip(slow, offsets, strict=True):
        connection.sendall(request[offset:])
        assert read_response(connection).status == 200


def test_a_worker_full_of_slow_clients_drops_the_oldest(node, close_later):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    slow = [close_later(node.connect(b"GET /")) for _ in range(MAX_CONNECTIONS + 50)]
    assert (
        read_response(close_later(node.connect(node.build_headers("GET /v1/tests")))).status == 200
    )
    assert slow[0].recv(1) == b""
    slow[-1].sendall(b"health HTTP/1.1\r\nHost: x\r\n\r\n")
    assert read_response(slow[-1]).status == 200


def test_overload_is_rejected_immediately_and_health_still_responds(node, close_later):
    tests = [node.api.create_test(**ENDLESS) for _ in range(4)]
    capacity = concurrency_limiter.MAX_RUNNING + 2 * concurrency_limiter.MAX_WAITING
    with closing(sqlite3.connect(node.database)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        paths = islice(cycle(f"{test.path}/next" for test in tests), capacity + 20)
        pending = [close_later(node.connect(node.build_post(path))) for path in paths]
        poll = select.poll()
        for connection in pending:
            poll.register(connection, select.POLLIN)
        wait_until(lambda: len(poll.poll(0)) >= 20)
        assert node.api.get("/health") == node.api.get("/health/live") == {"status": "ok"}
        assert node.read_metric("murphy_overload_refusals_total") >= 20
    responses = [read_response(connection) for connection in pending]
    rejected = [each for each in responses if each.status != 200]
    for each in rejected:
        assert_is_problem(each, 503)
    assigned = sum(test.get_status()["open_assignments"] for test in tests)
    assert assigned == len(responses) - len(rejected) >= concurrency_limiter.MAX_RUNNING


def test_permits_are_fifo_and_a_stalled_queue_rejects(monkeypatch):
    monkeypatch.setattr(concurrency_limiter, "MAX_RUNNING", 1)
    limiter, served = concurrency_limiter.ConcurrencyLimiter(), []
    assert limiter.acquire_permit()
    for name in range(3):
        Thread(target=lambda name=name: served.append((limiter.acquire_permit(), name))).start()
        wait_until(lambda name=name: len(limiter._queue) > name)
    monkeypatch.setattr(concurrency_limiter, "QUEUE_TIMEOUT_SECONDS", 0.01)
    assert not limiter.acquire_permit()
    monkeypatch.setattr(concurrency_limiter, "QUEUE_TIMEOUT_SECONDS", 3600)
    monkeypatch.setattr(concurrency_limiter, "STALLED_SECONDS", 0)
    assert not limiter.acquire_permit()
    for name in range(3):
        limiter.release_permit()
        wait_until(lambda name=name: len(served) > name)
    assert served == [(True, 0), (True, 1), (True, 2)]
    limiter.release_permit()
    assert limiter.acquire_permit()


def test_a_slow_body_gets_408_and_a_steady_one_is_accepted(strict_node, close_later):
    test = strict_node.api.create_test(**ENDLESS)
    request = strict_node.build_post(f"{test.path}/next", b"{}".ljust(40_000))
    for start in (1, len(request) - 1000):
        connection = close_later(strict_node.connect(request[:start]))
        while not select.select([connection], [], [], 0.05)[0]:
            connection.sendall(request[start : (start := start + 1)])
        assert_is_problem(read_response(connection), 408)
    connection = close_later(strict_node.connect())
    for start in range(0, len(request), 1000):
        connection.sendall(request[start : start + 1000])
        time.sleep(0.04)
    assert read_response(connection).status == 200
    assert test.get_status()["open_assignments"] == 1


def test_a_client_that_never_reads_is_dropped(strict_node, close_later):
    close_later(strict_node.connect(strict_node.build_headers("GET /ui/plotly.min.js") * 5, 1024))
    ended = {"operation": "dashboard._plotly"}
    wait_until(
        lambda: any(ended.items() <= e.items() and e["ms"] > 900 for e in strict_node.read_log())
    )


def test_bodies_over_the_buffer_limit_get_503(strict_node, close_later):
    test = strict_node.api.create_test(**ENDLESS)
    request = strict_node.build_post(f"{test.path}/next", b"{}".ljust(4 * 2**20))
    error = read_response(close_later(strict_node.connect(request)))
    assert_is_problem(error, 503)
    assert error.headers["Connection"] == "close"
    assert test.post("next", b"{}".ljust(2**19))["assignment"]


def test_a_truncated_file_is_rejected_whole(node, close_later):
    test, rows = node.api.create_test(**ENDLESS), b"arm,value\n" + b"a,1\n" * 10
    headers = "Content-Type: text/csv", f"Content-Length: {len(rows) + 4}"
    connection = close_later(
        node.connect(node.build_headers(f"POST {test.path}/outcomes", *headers) + rows)
    )
    connection.shutdown(socket.SHUT_WR)
    assert_is_problem(read_response(connection), 400)
    assert test.get_status()["observations"] == 0


def test_malformed_requests_get_problem_responses(node, close_later):
    create = "POST /v1/tests"
    for status, request in [
        (400, b"nonsense\r\n\r\n"),
        (400, node.build_headers(create, "Content-Length: -1")),
        (400, node.build_headers(create, "Content-Length: 2", "Transfer-Encoding: chunked")),
        (400, node.build_headers(create, "Transfer-Encoding: chunked") + b"zz\r\n"),
        (400, node.build_headers("GET /health", "Bad Name: 1")),
        (414, node.build_headers(f"GET /{'a' * 9000}")),
        (417, node.build_headers(create, "Expect: miracles")),
        (431, node.build_headers("GET /health", f"Long: {'a' * 9000}")),
        (431, node.build_headers("GET /health", *["Many: 1"] * 101)),
        (431, node.build_headers("GET /health", *[f"Long: {'a' * 8000}"] * 20)),
        (501, node.build_headers(create, "Transfer-Encoding: morse")),
    ]:
        assert_is_problem(read_response(close_later(node.connect(request))), status)


def test_a_connection_serves_pipelined_delayed_and_expect_100_requests(node, close_later):
    test = node.api.create_test(**ENDLESS)
    request = node.build_post(f"{test.path}/next")
    connection = close_later(node.connect(request * 3))
    received = b""
    while received.count(b'"assignment"') < 3:
        received += connection.recv(2**16)
    time.sleep(0.5)
    connection.sendall(
        node.build_headers(f"POST {test.path}/next", "Content-Length: 2", "Expect: 100-continue")
    )
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(b"{}")
    assert read_response(connection).status == 200
    assert test.get_status()["open_assignments"] == 4
