"""A real node with its log, and raw HTTP requests."""

import json
import os
import socket
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path
from sys import executable
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from murphy.cli.local_server import run_local_server
from tests.support.client import Api


def build_serve_command(**changes):
    """`murphy serve` with other constants, each named as `layer__module__NAME`."""
    lines = []
    for name, value in changes.items():
        module, _, constant = f"murphy.{name.replace('__', '.')}".rpartition(".")
        lines.append(f"import {module}; {module}.{constant}; {module}.{constant} = {value!r}")
    return [executable, "-c", "\n".join([*lines, "import murphy.cli; murphy.cli.main()"]), "serve"]


class Node:
    def __init__(self, server, client, log):
        self.url, self.key, self.pid = server
        self.client, self.api, self.log = client, Api.from_http_client(client), log

    def connect(self, data=b"", receive_buffer=None):
        connection = socket.socket()
        if receive_buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        connection.settimeout(30)
        try:
            connection.connect(("127.0.0.1", urlsplit(self.url).port))
        except OSError:
            connection.close()
            raise
        connection.sendall(data)
        return connection

    def build_headers(self, line, *headers):
        lines = [f"{line} HTTP/1.1", "Host: x", f"Authorization: Bearer {self.key}", *headers]
        return "\r\n".join([*lines, "", ""]).encode()

    def build_post(self, path, body=b"{}"):
        return self.build_headers(f"POST {path}", f"Content-Length: {len(body)}") + body

    def read_log(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def read_metric(self, name, **labels):
        return read_metric(self.client.get("/metrics").text, name, **labels)

    def list_workers(self):
        return list_children(self.pid)

    def has_exited(self):
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is not None

    def wait_for_exit(self):
        """Waits for it, and leaves the process for its owner to reap."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        return ended.si_status


@contextmanager
def run_node(location, log, **options):
    with (
        log.open("w") as file,
        run_local_server(str(location), log=file, **options) as server,
        server.create_client() as client,
    ):
        yield Node(server, client, log)


def list_children(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def read_metric(text, name, **labels):
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def read_response(connection):
    """With its parsed body as `json`."""
    response = HTTPResponse(connection)
    response.begin()
    response.json = json.loads(response.read())
    return response


def assert_is_problem(response, status):
    assert (response.status, response.json["status"]) == (status, status)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.headers["Retry-After"] == ("1" if status == 503 else None)
    assert response.headers["X-Request-Id"]
