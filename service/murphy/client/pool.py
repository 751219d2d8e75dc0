"""The connection pool for one server, with proxy and TLS configuration."""

import os
import ssl
from contextlib import suppress
from http.client import HTTPException
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ClosedPoolError, EmptyPoolError, HTTPError
from urllib3.util import Url, parse_url
lazy import certifi

CHUNK_BYTES = 2**16
_MAX_CONNECTIONS = 100
_NO_RETRIES = urllib3.Retry(False, redirect=False)

type CaBundle = str | os.PathLike[str] | None


class RequestNotSentError(Exception):
    """No byte of the request was sent."""


class _HttpConnection(HTTPConnection):
    _first_chunk = b""

    def connect(self) -> None:
        # urllib3 raises the same SSLError or ProxyError before a request and after it.
        try:
            super().connect()
        except (OSError, HTTPError, HTTPException) as error:
            raise RequestNotSentError(error.__cause__ or error) from error

    def request(self, method: str, url: str, body: Any = None, **options: Any) -> None:  # type: ignore[override]
        if body:
            content = body
            options["headers"] = options["headers"] | {"Content-Length": str(len(content))}
            self._first_chunk = content[:CHUNK_BYTES]
            # Sent in a single call, a large body would have one timeout for all of its bytes.
            offsets = range(CHUNK_BYTES, len(content), CHUNK_BYTES)
            body = (content[offset : offset + CHUNK_BYTES] for offset in offsets)
        super().request(method, url, body, **options)

    def send(self, data: Any) -> None:
        # Sending the first chunk with the headers saves a system call in client and server.
        chunk, self._first_chunk = self._first_chunk, b""
        super().send(data + chunk)


class _HttpsConnection(_HttpConnection, HTTPSConnection):
    pass


def _parse_http_url(text: str) -> Url | None:
    with suppress(ValueError):
        url = parse_url(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    return None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def find_proxy(server: Url) -> Url | None:
    host = str(server.host)
    # A loopback server's key must not be sent to a proxy.
    if _is_loopback(host):
        return None
    proxies = getproxies()
    setting = proxies.get(str(server.scheme)) or proxies.get("all")
    if not setting or proxy_bypass(server.netloc or host) or proxy_bypass(host.strip("[]")):
        return None
    if proxy := _parse_http_url(setting if "://" in setting else f"http://{setting}"):
        return proxy
    # The setting may hold a password, so it is not quoted.
    raise ValueError("The environment's proxy must be an http:// or https:// URL.")


def _create_ssl_context(ca_bundle: CaBundle) -> ssl.SSLContext:
    if not (ca_bundle or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        ca_bundle = certifi.where()
    try:
        return ssl.create_default_context(cafile=ca_bundle)
    except OSError as error:
        raise ValueError(f"Cannot read certificates from {ca_bundle}: {error.strerror}.") from None


class ConnectionPool:
    def __init__(self, url: str, timeout: float, ca_bundle: CaBundle) -> None:
        server = _parse_http_url(url)
        if server is None or server.auth or server.query or server.fragment:
            raise ValueError("Give the server's URL in the form http://127.0.0.1:8000.")
        path = (server.path or "").rstrip("/")
        self.url = server._replace(path=path, query=None, fragment=None).url
        self._timeout = timeout

        proxy = find_proxy(server)
        uses_tls = "https" in (server.scheme, proxy and proxy.scheme)
        tls = _create_ssl_context(ca_bundle) if uses_tls else None
        settings: dict[str, Any] = {"maxsize": _MAX_CONNECTIONS, "block": True, "ssl_context": tls}
        manager = urllib3.PoolManager(**settings)
        if proxy:
            auth_headers = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
            proxy_url = proxy._replace(auth=None).url
            manager = urllib3.ProxyManager(
                proxy_url, proxy_headers=auth_headers, proxy_ssl_context=tls, **settings
            )
        self._pool = manager.connection_from_url(self.url)
        self._pool.ConnectionCls = _HttpsConnection if uses_tls else _HttpConnection  # type: ignore[assignment]
        # A proxy needs the absolute URL, unless it only tunnels the connection.
        self._prefix = self.url if proxy and server.scheme == "http" else path

    def close(self) -> None:
        self._pool.close()

    def send_once(
        self,
        method: str,
        target: str,
        content: bytes | None,
        headers: dict[str, str],
        extra_timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        """Send once and follow no redirect. The response body is left unread."""
        try:
            return self._pool.urlopen(
                method,
                self._prefix + target,
                content,
                headers,
                retries=_NO_RETRIES,
                redirect=False,
                assert_same_host=False,
                timeout=urllib3.Timeout(connect=self._timeout, read=self._timeout + extra_timeout),
                pool_timeout=self._timeout,  # type: ignore[arg-type]
                preload_content=False,
            )
        except EmptyPoolError as error:
            raise RequestNotSentError(f"All {_MAX_CONNECTIONS} connections are in use.") from error
        except ClosedPoolError:
            raise RuntimeError("The client is closed.") from None
