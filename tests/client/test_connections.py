import gzip
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import trustme
from urllib3.util import parse_url

from murphy.client import Client, Problem, Unanswered
from murphy.client.pool import CHUNK_BYTES, RequestNotSentError, find_proxy
from tests.client.proxy import drop_response, run_proxy

# Only ever sent to the test proxy, which does not resolve it.
REMOTE_HOST = "murphy.invalid"


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch):
    for variable in list(os.environ):
        if variable.lower().endswith("_proxy") or variable.startswith("SSL_CERT_"):
            monkeypatch.delenv(variable)


@pytest.fixture
def tls(tmp_path):
    """A server's SSL context, and the CA bundle that verifies it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", REMOTE_HOST).configure_cert(context)
    authority.cert_pem.write_to_path(bundle := tmp_path / "ca.pem")
    return context, bundle


def test_a_base_url_may_have_a_path(server, test_id):
    with run_proxy(server.url) as proxy, Client(f"{proxy.url}/a/b/", server.key) as client:
        assert test_id in [item["id"] for item in client.tests()]
    assert proxy.targets == ["/a/b/v1/tests?limit=1000&archived=false"]


def test_threads_share_connections(server, test_id, caplog):
    with run_proxy(server.url) as proxy, Client(proxy.url, server.key, retries=0) as client:
        with ThreadPoolExecutor(32) as threads:
            steps = list(threads.map(lambda n: client.next(test_id, unit=str(n)), range(128)))
        assert len({step["assignment"] for step in steps}) == 128
    assert len(set(proxy.requests)) <= 32
    assert caplog.records == []


def test_error_responses_release_their_connections(server):
    with Client(server.url, server.key, timeout=5, retries=0) as client:
        for _ in range(101):
            with pytest.raises(Problem):
                client.test("absent")


def test_a_body_of_many_chunks_arrives_intact(client, test_id):
    units = [f"{n:é>100}" for n in range(CHUNK_BYTES // 50)]
    assert [item["unit"] for item in client.assign(test_id, units=units)["assignments"]] == units


def test_a_compressed_response_is_decoded(server, test_id):
    def compress_response(request):
        body = gzip.compress(request.forward_request()[1])
        request.send_full_response(200, body, {"Content-Encoding": "gzip"})

    with (
        run_proxy(server.url, [compress_response]) as proxy,
        Client(proxy.url, server.key) as client,
    ):
        assert client.test(test_id)["id"] == test_id


def test_an_unresponsive_server_times_out(server):
    finished = Event()
    with (
        run_proxy(server.url, [lambda _: finished.wait(30)]) as proxy,
        Client(proxy.url, server.key, timeout=0.2, retries=0) as client,
        pytest.raises(Unanswered, match="timed out"),
    ):
        client.test("any")
    finished.set()


def test_invalid_requests_raise_before_sending(server):
    with run_proxy(server.url) as proxy:
        with Client(proxy.url, server.key) as client:
            with pytest.raises(ValueError, match="JSON"):
                client.report("any", {"arm": "a", "value": float("nan")})
            with pytest.raises(ValueError, match="idempotency key"):
                client.next("any", idempotency_key="two\n lines")
        with pytest.raises(RuntimeError, match="closed"):
            client.test("any")
    assert proxy.requests == []


def test_tls_is_verified(server, test_id, tls, monkeypatch):
    context, bundle = tls
    other_authority, wrong_host_context = (
        trustme.CA(),
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH),
    )
    other_authority.issue_cert(REMOTE_HOST).configure_cert(wrong_host_context)
    other_authority.cert_pem.write_to_path(other_bundle := bundle.with_name("stranger.pem"))
    with (
        run_proxy(server.url, ssl_context=context) as proxy,
        run_proxy(server.url, ssl_context=wrong_host_context) as other,
    ):
        for url, ca_bundle in [(proxy.url, None), (other.url, other_bundle)]:
            with (
                Client(url, server.key, retries=0, ca_bundle=ca_bundle) as client,
                pytest.raises(Unanswered, match=r"CERTIFICATE_VERIFY_FAILED") as raised,
            ):
                client.test(test_id)
            assert isinstance(raised.value.__cause__, RequestNotSentError)
            assert server.key not in str(raised.value)
        assert proxy.requests == other.requests == []

        with Client(proxy.url, server.key, ca_bundle=bundle) as client:
            assert client.next(test_id)["assignment"]
        monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
        with Client(proxy.url, server.key) as client:
            assert client.next(test_id)["assignment"]
        with pytest.raises(ValueError, match="Cannot read certificates"):
            Client(proxy.url, server.key, ca_bundle=bundle.with_name("absent"))


@pytest.mark.parametrize("uses_tls", [False, True])
def test_a_proxy_forwards_plain_http(server, test_id, unique_name, tls, monkeypatch, uses_tls):
    context, bundle = tls
    with run_proxy(server.url, [drop_response], "/keys", context if uses_tls else None) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:p%40ss@"))
        with Client(f"http://{REMOTE_HOST}/under", server.key, ca_bundle=bundle) as client:
            client.assign(test_id, units=["..", "a/../%2F"])
            assert client.unit(test_id, "..")["unit"] == ".."
            assert client.unit(test_id, "a/../%2F")["unit"] == "a/../%2F"
            # urllib3 reports this as a failure to connect to the proxy.
            with pytest.raises(Unanswered):
                client.create_key(unique_name, "runner")
    assert proxy.targets == [f"http://{REMOTE_HOST}/under/v1/keys"]
    assert proxy.requests[0].headers["Host"] == REMOTE_HOST
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="


def test_a_proxy_tunnels_https_and_sees_no_key(server, test_id, tls, monkeypatch):
    context, bundle = tls
    with run_proxy(server.url, ssl_context=context) as tls_proxy, run_proxy(tls_proxy.url) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:pass@"))
        with Client(f"https://{REMOTE_HOST}", server.key, ca_bundle=bundle) as client:
            assert client.next(test_id, unit="u")["assignment"]
    assert [item.path for item in proxy.requests] == [f"{REMOTE_HOST}:443"]
    assert "Authorization" not in proxy.requests[0].headers
    assert "Proxy-Authorization" not in tls_proxy.requests[0].headers


def test_loopback_and_no_proxy_hosts_bypass_the_proxy(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", ".inside.invalid,port.invalid:81")
    for host in ("localhost", "127.0.0.1", "[::1]:80", "a.inside.invalid", "port.invalid:81"):
        assert find_proxy(parse_url(f"http://{host}")) is None
    assert find_proxy(parse_url("http://port.invalid:82")).url == "http://127.0.0.1:3128"
    monkeypatch.setenv("ALL_PROXY", "socks5://me:secret@127.0.0.1")
    with pytest.raises(ValueError, match=r"^The environment's proxy must be an http\S+ or \S+ URL"):
        find_proxy(parse_url(f"http://{REMOTE_HOST}"))
