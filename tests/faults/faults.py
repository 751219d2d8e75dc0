"""The faults. Each returns only once it has seen its own effect, and has removed the fault."""

import json
import os
import resource
import socket
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from http.client import HTTPResponse

from murphy.api import limits
from tests.faults.clients import Write
from tests.faults.processes import KEY, TIMEOUT_SECONDS, is_dead

# More than a node serves at once.
_SLOW_REQUESTS = 100
_BY_ARM = "/v1/tests/by-arm/outcomes"


def _wait_for_failure(deployment, failures, node, kind):
    deployment.wait_until(
        lambda: any((each.port, each.kind) == (node.port, kind) for each in failures()),
        f"a client meets the fault as {kind}",
    )


def kill_worker(deployment):
    node, failures = deployment.random.choice(deployment.nodes), deployment.watch_failures()
    worker = node.find_busiest_worker()
    worker.kill()
    deployment.wait_until(lambda: is_dead(worker), "the worker is gone")
    _wait_for_failure(deployment, failures, node, "broken")
    node.wait_for_workers()


def kill_node(deployment):
    killed, survivor = deployment.random.sample(deployment.nodes, 2)
    failures = deployment.watch_failures()
    killed.kill()
    _wait_for_failure(deployment, failures, killed, "broken")
    deployment.wait_for_responses([survivor])
    killed.start()


def kill_postgres(deployment):
    cluster, failures = deployment.database, deployment.watch_failures()
    recoveries = cluster.log.read_text().count("automatic recovery in progress")
    cluster.kill()
    for node in deployment.nodes:
        _wait_for_failure(deployment, failures, node, 503)
    cluster.start()
    assert cluster.log.read_text().count("automatic recovery in progress") > recoveries


def fill_disk(deployment):
    """First the cap cuts through the write-ahead log. At 0 it also stops an upload's spool."""
    workers = [worker for node in deployment.nodes for worker in node.list_workers()]
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    # SQLite starts its log again after 1000 pages, and so might never reach a higher cap.
    wal_size = min(os.path.getsize(f"{deployment.database.url}-wal"), 1000 * 4096)

    def limit_file_size(size):
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, (size, hard_limit))
        return deployment.watch_failures()

    failures = limit_file_size(int(wal_size * deployment.random.uniform(0.2, 0.8)))
    for node in deployment.nodes:
        _wait_for_failure(deployment, failures, node, 503)
    failures = limit_file_size(0)
    deployment.wait_until(
        lambda: sum(each.content_type == "text/csv" for each in failures()) >= 20,
        "uploads meet the full disk",
    )
    limit_file_size(soft_limit)


def _build_write(deployment, as_file):
    """A valid write, which stays valid if it is truncated before its trailing space."""
    outcome = {"arm": "a", "value": deployment.random.gauss(0, 1)}
    body = f"arm,value\na,{outcome['value']}\n" if as_file else json.dumps(outcome)
    headers = {"Content-Type": "text/csv" if as_file else "application/json"}
    write = Write("by-arm", _BY_ARM, body.encode() + b" " * 20, headers, [outcome])
    deployment.raw_writes.append(write)
    return write


def _build_headers(write, **more):
    headers = {"Host": "127.0.0.1", "Authorization": f"Bearer {KEY}", **write.headers}
    headers |= {name.replace("_", "-"): value for name, value in more.items()}
    lines = [f"POST {write.path} HTTP/1.1", *(f"{name}: {text}" for name, text in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def _connect(node):
    return socket.create_connection(("127.0.0.1", node.port), TIMEOUT_SECONDS)


def _send_bytes(connection, data):
    """The node may respond and disconnect before it has read everything."""
    with suppress(ConnectionError):
        connection.sendall(data)


def _read_status(connection, write):
    with suppress(ConnectionError), closing(HTTPResponse(connection)) as response:
        response.begin()
        write.status = response.status


def send_slow_requests(deployment):
    """They stall in the headers or the body while others are served, and then disconnect."""
    node = deployment.random.choice(deployment.nodes)
    with ExitStack() as stack:
        stalled = []
        for number in range(_SLOW_REQUESTS):
            write = _build_write(deployment, as_file=number % 2)
            head = _build_headers(write, Content_Length=len(write.body))
            connection = stack.enter_context(_connect(node))
            _send_bytes(connection, head[:-10] if number % 4 < 2 else head + write.body[:-10])
            stalled.append((connection, write))
        deployment.wait_for_responses([node])
        for connection, write in stalled:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            _read_status(connection, write)
    statuses = Counter(write.status for _, write in stalled)
    assert statuses.keys() <= {None, 400, 408, 503}
    # These had reached the application, which was waiting for the rest.
    assert statuses[400] + statuses[408] > 0


def send_oversized_requests(deployment):
    node, size = deployment.random.choice(deployment.nodes), limits.BODY_BYTES + 1

    def build_declared_body(write):
        return _build_headers(write, Content_Length=size) + write.body.ljust(size)

    def build_chunked_body(write):
        chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (size, write.body.ljust(size))
        return _build_headers(write, Transfer_Encoding="chunked") + chunks

    def build_long_file(write):
        return _build_headers(write, Content_Length=limits.FILE_BYTES + 1) + write.body

    def build_long_header(write):
        return (
            _build_headers(write, Content_Length=len(write.body), Padding="x" * 2**18) + write.body
        )

    def is_rejected(request, status):
        write = _build_write(deployment, as_file=request is build_long_file)
        with _connect(node) as connection:
            _send_bytes(connection, request(write))
            _read_status(connection, write)
        assert write.status in (status, 503), request.__name__
        return write.status == status

    for request, status in {
        build_declared_body: 413,
        build_chunked_body: 413,
        build_long_file: 413,
        build_long_header: 431,
    }.items():
        deployment.wait_until(partial(is_rejected, request, status), f"the status is {status}")


ON_ANY_DATABASE = [kill_worker, kill_node, send_slow_requests, send_oversized_requests]
