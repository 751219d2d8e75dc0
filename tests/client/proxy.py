"""A proxy on loopback, which forwards every request to one server and can inject failures."""

import select
import socket
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):
            super().handle()

    def forward_request(self):
        """Return the upstream server's status and body."""
        with closing(HTTPConnection(*self.server.upstream)) as upstream:
            path = self.path[self.path.index("/v1/") :]
            upstream.request(self.command, path, self.body, dict(self.headers))
            response = upstream.getresponse()
            return response.status, response.read()

    def send_full_response(self, status, body, headers=None):
        self.send_response(status)
        for header in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy = self.server
        if self.path.partition("?")[0].endswith(proxy.path_suffix):
            proxy.requests.append(self)
            proxy.targets.append(self.path)
            proxy.idempotency_keys.append(self.headers.get("Idempotency-Key"))
            if proxy.overrides:
                self.close_connection = True
                return proxy.overrides.pop(0)(self)
        self.send_full_response(*self.forward_request())

    do_GET = do_DELETE = do_POST

    def do_CONNECT(self):
        self.server.requests.append(self)
        self.close_connection = True
        with socket.create_connection(self.server.upstream) as upstream:
            self.send_full_response(200, b"")
            peers = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(peers, [], [])[0][0]).recv(2**16):
                peers[ready].sendall(data)


class ProxyServer(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def run_proxy(url, overrides=(), path_suffix="", ssl_context=None):
    """Each function in `overrides` handles one request whose path ends in `path_suffix`."""
    with ProxyServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        if ssl_context:
            proxy.socket = ssl_context.wrap_socket(proxy.socket, server_side=True)
        proxy.url = f"{'https' if ssl_context else 'http'}://127.0.0.1:{proxy.server_port}"
        proxy.upstream = "127.0.0.1", int(url.rpartition(":")[2])
        proxy.overrides, proxy.path_suffix = list(overrides), path_suffix
        proxy.requests, proxy.targets, proxy.idempotency_keys = [], [], []
        Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


def drop_response(request):
    assert request.forward_request()[0] < 300
