"""One attempt, and where it may go.

Every name resolves by a stub to the test's own servers, so a broken guard reaches nothing else.
"""

import socket
import ssl
import time
from ipaddress import ip_address
from threading import Event

import pytest
import trustme
from standardwebhooks.webhooks import Webhook

from murphy.webhooks import sending
from murphy.webhooks.destinations import Destinations, is_public_address
from murphy.webhooks.sending import Message, generate_secret, send_message
from tests.support.receiver import make_responder, run_receiver

SECRET = generate_secret()
ALLOWED = Destinations(["hooks.test"])


class StubResolver:
    def __init__(self):
        self.hosts, self.address = [], "127.0.0.1"

    def __call__(self, host, port, *_, **__):
        self.hosts.append(host)
        family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
        return [(family, socket.SOCK_STREAM, 0, "", (self.address, port))]


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", StubResolver())
    return socket.getaddrinfo


@pytest.fixture
def receiver():
    with run_receiver() as server:
        yield server


def build_message(server, host="hooks.test", scheme="http"):
    return Message("msg_1", f"{scheme}://{host}:{server.server_port}/hook", SECRET, '{"a":1}')


@pytest.mark.parametrize(
    "address",
    """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.0.1 192.0.0.100
    224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::10.1.2.3 ::ffff:10.1.2.3
    ::ffff:169.254.1.1 64:ff9b::10.1.2.3 64:ff9b:1::1 2002:a01:203:: 2001::1""".split(),  # noqa: SIM905
)
def test_special_addresses_are_not_public(address):
    assert not is_public_address(ip_address(address))


@pytest.mark.parametrize("address", ["11.0.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2a00::1"])
def test_ordinary_addresses_are_public(address):
    assert is_public_address(ip_address(address))


@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("host", ["hooks.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_forbidden_by_default(receiver, resolver, host, address):
    resolver.address = address
    assert "not public" in send_message(build_message(receiver, host), Destinations()).reason
    assert receiver.received == []


def test_an_allowed_host_is_looked_up_once_and_gets_a_signed_message(receiver, resolver):
    assert send_message(build_message(receiver), ALLOWED) is None
    ((body, headers),) = receiver.received
    assert Webhook(SECRET).verify(body, headers) == {"a": 1}
    assert headers["Host"] == f"hooks.test:{receiver.server_port}"
    assert resolver.hosts == ["hooks.test"]


def test_only_allowed_hosts_and_ports_are_even_looked_up(receiver, resolver):
    allowlist = Destinations([f"Hooks.Test:{receiver.server_port}"], only_allowed=True)
    with run_receiver() as other:
        for message in (build_message(other), build_message(receiver, "a.hooks.test")):
            assert "only to hosts" in send_message(message, allowlist).reason
    assert resolver.hosts == other.received == receiver.received == []
    assert send_message(build_message(receiver), allowlist) is None


@pytest.mark.parametrize("entry", ["", "http://hooks.test", "*.test", "a:b", "u@hooks.test"])
def test_a_malformed_allowed_host_is_rejected(entry):
    with pytest.raises(ValueError, match="HOST:PORT"):
        Destinations([entry])


def test_neither_a_redirect_nor_a_proxy_is_followed(receiver, monkeypatch):
    with run_receiver() as elsewhere:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://{elsewhere.host}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        receiver.respond = make_responder(307, Location=build_message(elsewhere).url)
        assert send_message(build_message(receiver), ALLOWED).reason == "The endpoint answered 307."
    assert (len(receiver.received), elsewhere.received) == (1, [])


def test_the_certificate_must_match_the_name(monkeypatch):
    authority = trustme.CA()
    server_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hooks.test").configure_cert(server_context)
    both = Destinations(["hooks.test", "other.test"])
    with run_receiver(tls=server_context) as server:
        assert "certificate" in send_message(build_message(server, scheme="https"), both).reason
        client_context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        monkeypatch.setattr(sending, "_get_ssl_context", lambda: client_context)
        assert (
            "certificate" in send_message(build_message(server, "other.test", "https"), both).reason
        )
        assert send_message(build_message(server, scheme="https"), both) is None
    assert len(server.received) == 1


def make_endless_responder(start, chunk, delay=0):
    def respond(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(chunk)
            time.sleep(delay)

    return respond


def test_an_endless_response_ends_the_attempt(receiver):
    receiver.respond = make_endless_responder(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 4096)
    assert send_message(build_message(receiver), ALLOWED) is None
    receiver.respond = make_endless_responder(b"HTTP/1.1 200 OK\r\nX: ", b"x" * 4096)
    assert "no valid HTTP" in send_message(build_message(receiver), ALLOWED).reason
    receiver.respond = make_endless_responder(b"HTTP/1.1 200 OK\r\nX: ", b"x", delay=0.02)
    assert "in time" in send_message(build_message(receiver), ALLOWED, timeout=0.3).reason


def test_a_blocked_dns_lookup_times_out(receiver, monkeypatch):
    released = Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait(30) and [])
    assert "in time" in send_message(build_message(receiver), ALLOWED, timeout=0.1).reason
    released.set()


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("120", 120),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", sending.MAX_RETRY_AFTER_SECONDS),
        ("9" * 400, sending.MAX_RETRY_AFTER_SECONDS),
        *((header, None) for header in ("", "-5", "1.5", "nan", "soon", "9" * 5000)),
        (f"Fri, 31 Dec {'9' * 30} 23:59:59 GMT", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_retry_after_is_parsed_and_capped(receiver, header, expected):
    receiver.respond = make_responder(503, **{"Retry-After": header})
    assert send_message(build_message(receiver), ALLOWED).retry_after == expected
