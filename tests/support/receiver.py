"""A webhook endpoint on a free loopback port."""

import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


def make_responder(status, **headers):
    def respond(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()

    return respond


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return  # The sender was killed in mid-request, so nothing was delivered.
        self.server.received.append((body, dict(self.headers)))
        with suppress(ConnectionError):
            self.server.respond(self)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def run_receiver(respond=None, tls=None):
    """`received` lists each request's body and headers."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.received, server.respond = [], respond or make_responder(204)
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/hook"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
