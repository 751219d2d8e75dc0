import socket
import time
from contextlib import ExitStack
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from urllib3 import HTTPResponse

from murphy.client import Client, MurphyError, Problem, Unanswered
from tests.client.proxy import drop_response, run_proxy


def respond_with(status, retry_after=""):
    headers = {"Retry-After": retry_after, "Location": "/v1/tests", "Connection": "close"}
    return lambda request: request.send_full_response(status, b"<p>", headers)


def truncate_response(detectable=False):
    """Drop the body's last line. Unless `detectable`, Content-Length matches the truncated body."""

    def override(request):
        body = request.forward_request()[1]
        truncated = b"".join(body.splitlines(keepends=True)[:-1])
        length = len(body if detectable else truncated)
        request.send_full_response(
            200, truncated, {"Content-Length": length, "Connection": "close"}
        )

    return override


@pytest.fixture
def sleeps(monkeypatch):
    seconds = []
    # Only in tenacity: threads that other tests started also call `time.sleep`.
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def connect_via_proxy(server, sleeps):
    def create_client(*overrides, path_suffix="", **settings):
        proxy = stack.enter_context(run_proxy(server.url, overrides, path_suffix))
        return stack.enter_context(
            Client(proxy.url, server.key, **settings)
        ), proxy.idempotency_keys

    with ExitStack() as stack:
        yield create_client


# Without an idempotency key, this would count each time it is sent.
ARM_OUTCOME = {"arm": "a", "value": 1}


def test_a_response_lost_after_the_commit_counts_once(connect_via_proxy, client, test_id):
    proxied_client, keys = connect_via_proxy(drop_response, drop_response)
    assert proxied_client.report(test_id, ARM_OUTCOME)["accepted"] == 1
    assert client.test(test_id)["observations"] == 1
    assert keys == [keys[0]] * 3

    proxied_client.report(test_id, ARM_OUTCOME)
    assert client.test(test_id)["observations"] == 2


def test_a_truncated_response_counts_once(connect_via_proxy, client, test_id):
    assert (
        connect_via_proxy(truncate_response(detectable=True))[0].report(test_id, ARM_OUTCOME)[
            "accepted"
        ]
        == 1
    )
    assert client.test(test_id)["observations"] == 1


def test_lost_responses_create_one_test_and_one_assignment(connect_via_proxy, client, design):
    test_count = len(list(client.tests()))
    test_id = connect_via_proxy(drop_response)[0].create_test(design)["id"]
    step = connect_via_proxy(drop_response)[0].next(test_id)
    assert len(list(client.tests())) == test_count + 1
    assert [item["id"] for item in client.assignments(test_id)] == [step["assignment"]]
    assert (
        connect_via_proxy(drop_response)[0].cancel(test_id, step["assignment"])["state"]
        == "cancelled"
    )
    assert connect_via_proxy(drop_response)[0].steer(test_id, "stop")["status"] == "stopped"


def test_the_errors_idempotency_key_is_reusable(connect_via_proxy, client, test_id):
    with pytest.raises(Unanswered) as raised:
        connect_via_proxy(drop_response, drop_response, retries=1)[0].report(test_id, ARM_OUTCOME)
    client.report(test_id, ARM_OUTCOME, idempotency_key=raised.value.idempotency_key)
    assert client.test(test_id)["observations"] == 1


@pytest.mark.parametrize("override", [drop_response, respond_with(503)])
def test_key_creation_and_deletion_are_retried_only_if_never_sent(
    connect_via_proxy, sleeps, monkeypatch, unique_name, test_id, override
):
    def refuse_once(*_):
        monkeypatch.setattr(socket.socket, "connect", connect)
        raise ConnectionRefusedError

    connect = socket.socket.connect
    for call in (
        lambda client: client.create_key(unique_name, "runner"),
        lambda client: client.delete_test(test_id),
    ):
        proxied_client, received_keys = connect_via_proxy(override)
        sleeps.clear()
        monkeypatch.setattr(socket.socket, "connect", refuse_once)
        with pytest.raises(MurphyError):
            call(proxied_client)
        assert (len(sleeps), len(received_keys)) == (1, 1)


def test_revocation_survives_a_lost_response(connect_via_proxy, client, unique_name):
    client.create_key(unique_name, "runner")
    assert connect_via_proxy(drop_response)[0].revoke_key(unique_name)["revoked_by"] == "admin"


def test_retry_delays_honour_retry_after(connect_via_proxy, sleeps, test_id):
    date = formatdate(time.time() + 50, usegmt=True)
    overrides = respond_with(503, "7"), respond_with(429, date), respond_with(502, "soon")
    assert connect_via_proxy(*overrides)[0].test(test_id)["id"] == test_id
    assert 7 <= sleeps[0] <= 7.25
    assert 20 < sleeps[1] <= 50.5
    assert 0 < sleeps[2] <= 1


@pytest.mark.parametrize(("status", "retry_after"), [(503, "3600"), (409, ""), (302, "")])
def test_a_permanent_error_raises_without_a_retry(
    connect_via_proxy, sleeps, test_id, status, retry_after
):
    with pytest.raises(Problem) as raised:
        connect_via_proxy(respond_with(status, retry_after))[0].test(test_id)
    assert (raised.value.problem["status"], sleeps) == (status, [])


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
@pytest.mark.parametrize("failure", ["undetectable", "detectable", "interrupted"])
def test_an_interrupted_export_changes_no_file(
    connect_via_proxy, client, test_id, tmp_path, monkeypatch, file_format, failure
):
    def interrupt_stream(response):
        yield response.read(10)
        raise KeyboardInterrupt

    if failure == "interrupted":
        monkeypatch.setattr(HTTPResponse, "stream", interrupt_stream)
    client.report(test_id, ARM_OUTCOME)
    file = tmp_path / f"log.{file_format}"
    file.write_text("earlier")
    with pytest.raises(KeyboardInterrupt if failure == "interrupted" else Unanswered):
        connect_via_proxy(
            truncate_response(failure == "detectable"), path_suffix="/export", retries=0
        )[0].export(test_id, file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")


def test_a_truncated_export_is_retried(connect_via_proxy, server, test_id, tmp_path):
    connect_via_proxy(truncate_response(), path_suffix="/export")[0].export(
        test_id, tmp_path / "log.csv"
    )
    with server.create_client() as http_client:
        assert (tmp_path / "log.csv").read_bytes() == http_client.get(
            f"/v1/tests/{test_id}/export"
        ).content
