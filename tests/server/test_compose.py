"""compose.yaml by Compose's own validator, and its balancer in front of real nodes."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from ruamel.yaml import YAML

from tests.install.support import ROOT
from tests.server.support import run_node
from tests.support.client import Api
from tests.support.receiver import wait_until
from tests.support.storage import on_postgresql

SECRETS = {"MURPHY_ADMIN_KEY": "the-key", "POSTGRES_PASSWORD": "p@ss/word"}


def find_program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"Install {name}.")
    return path


def run_compose_config(variables):
    """The variables override any in a `.env` file."""
    command = [find_program("docker-compose"), "config"]
    settings = {"PATH": os.environ["PATH"], "MURPHY_PUBLISH": "", **variables}
    return subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)


def test_compose_accepts_the_file_and_publishes_only_on_loopback():
    result = run_compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    services = YAML(typ="safe").load(result.stdout)["services"]
    (published,) = (port for each in services.values() for port in each.get("ports", []))
    assert "127.0.0.1" in str(published)
    assert services["node1"] == services["node2"]
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert services["node1"]["environment"]["PGPASSWORD"] == password == "p@ss/word"


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = run_compose_config(SECRETS | {missing: ""})
    assert result.returncode != 0
    assert "Set it to a long random text" in result.stderr


@on_postgresql
def test_the_balancer_uses_both_nodes_and_survives_one_stopping(location, tmp_path):
    with ExitStack() as stack:
        nodes = [stack.enter_context(run_node(location, tmp_path / n, key="k")) for n in "12"]
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        addresses = [f"fd@{listener.fileno()}", *(n.url.removeprefix("http://") for n in nodes)]
        compose = YAML(typ="safe").load((ROOT / "compose.yaml").read_text())["services"]["balancer"]
        balancer = subprocess.Popen(
            [find_program("haproxy"), "-db", "-f", ROOT / compose["volumes"][0].partition(":")[0]],
            env=dict(zip(compose["environment"], addresses, strict=True)),
            pass_fds=[listener.fileno()],
        )
        stack.enter_context(balancer)
        stack.callback(balancer.kill)
        url, key = f"http://127.0.0.1:{listener.getsockname()[1]}", {"Authorization": "Bearer k"}
        client = httpx.Client(base_url=url, headers=key, timeout=30, trust_env=False)
        api = Api.from_http_client(stack.enter_context(client))

        test = api.create_test()
        assigned = [test.next() for _ in range(10)]
        for node in nodes:
            wait_until(lambda n=node: n.read_metric("murphy_requests_total", operation="next_arm"))
        os.kill(nodes[0].pid, signal.SIGTERM)
        while not nodes[0].has_exited():
            assigned.append(test.next())
        assigned += [test.next() for _ in range(10)]
        assert test.get_status()["open_assignments"] == len(assigned)

        os.kill(nodes[1].pid, signal.SIGTERM)
        assert nodes[1].wait_for_exit() == 0
        assert test.post("next", expect=503)["detail"] == "No node is ready. Retry shortly."
        assert client.get("/health").headers["Retry-After"] == "1"
