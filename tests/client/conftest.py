import secrets

import pytest

from murphy.cli.local_server import run_local_server
from murphy.client import Client


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Shared by the package's tests, which each use unique ids."""
    with run_local_server(str(tmp_path_factory.mktemp("client") / "murphy.db")) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


@pytest.fixture
def unique_name():
    return f"n.{secrets.token_hex(6)}"


@pytest.fixture
def design():
    return {"question": {"type": "threshold", "of": "max", "threshold": 0.5}, "arms": ["a", "b"]}


@pytest.fixture
def test_id(client, design, unique_name):
    return client.create_test(design | {"id": unique_name})["id"]
