"""The limit on the bytes that a worker's uploads hold in temporary files."""

from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.server.support import assert_is_problem, build_serve_command, read_response, run_node
from tests.support.client import ENDLESS
from tests.support.receiver import wait_until

SPOOLED_BYTES = 2**20
# One fits in SPOOLED_BYTES, and two do not.
FILE = b"arm,value,note\n" + (b"a,1," + b"x" * 8000 + b"\n") * 100


@pytest.fixture
def node(location, tmp_path):
    command = build_serve_command(api__limits__SPOOLED_BYTES=SPOOLED_BYTES)
    with run_node(location, tmp_path / "log", command=command, workers=1) as node:
        yield node


def measure_spooled_bytes(node):
    """The size of the largest temporary file that the worker has open."""
    (worker,) = node.list_workers()
    sizes = [0]
    for descriptor in Path(f"/proc/{worker}/fd").iterdir():
        with suppress(FileNotFoundError):
            if str(descriptor.readlink()).endswith("(deleted)"):
                sizes.append(descriptor.stat().st_size)
    return max(sizes)


def test_uploads_over_the_limit_get_503_until_space_is_released(node):
    test = node.api.create_test(**ENDLESS)
    line, media_type = f"POST {test.path}/outcomes?ignore=note", "Content-Type: text/csv"
    headers = node.build_headers(line, media_type, f"Content-Length: {len(FILE)}")
    chunked = node.build_headers(line, media_type, "Transfer-Encoding: chunked")
    chunked += b"%x\r\n%b\r\n0\r\n\r\n" % (len(FILE), FILE)
    with ExitStack() as stack:

        def connect(data):
            return stack.enter_context(node.connect(data))

        connect(headers)  # declares a size, and must reserve nothing
        pending = connect(headers + FILE[:-1])
        wait_until(lambda: measure_spooled_bytes(node) > SPOOLED_BYTES / 2)
        # With Content-Length, the response precedes the body.
        for request in (headers, chunked):
            assert_is_problem(read_response(connect(request)), 503)
        assert test.next()["assignment"]
        pending.sendall(FILE[-1:])
        assert read_response(pending).json["accepted"] == 100
        assert read_response(connect(chunked)).json["accepted"] == 100
    assert test.get_status()["observations"] == 200
