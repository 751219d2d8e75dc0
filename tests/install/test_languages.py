"""The commands of docs/languages.md, on a copy of the examples, against a real server."""

import json
import os
import shutil
import subprocess

import pytest

from murphy.cli.local_server import run_local_server
from tests.install.support import ROOT, assert_is_verdict, read_code_blocks, run_command

# For each example, a command that succeeds only if its tools are installed.
PROBES = {
    "curl": "curl --version && jq --version",
    "Rscript": "Rscript -e 'library(httr); library(jsonlite)'",
    "node": "node --version && npm --version",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_local_server(str(tmp_path_factory.mktemp("languages") / "murphy.db")) as server:
        yield server


@pytest.fixture(
    scope="module", params=["curl", "Rscript", pytest.param("node", marks=pytest.mark.install)]
)
def run_example(request, server, tmp_path_factory):
    """Installs and checks the example, and returns a function that runs it."""
    probe = PROBES[request.param]
    if subprocess.run(["bash", "-c", probe], capture_output=True, timeout=120).returncode:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail(f"A tool is missing: {probe}")

    directory = tmp_path_factory.mktemp(request.param)
    build_artifacts = shutil.ignore_patterns("node_modules", "murphy.d.ts")
    shutil.copytree(ROOT / "examples", directory / "examples", ignore=build_artifacts)
    shutil.copy(ROOT / "openapi.yaml", directory)
    (directory / "murphy.key").write_text(f"{server.key}\n")

    (block,) = [
        item for item in read_code_blocks("docs/languages.md", "sh") if request.param in item
    ]
    *setup_commands, run_line = block.splitlines()
    for command in setup_commands:
        run_command(*command.split(), cwd=directory)

    def run_with_key(key=""):
        return subprocess.run(
            [*run_line.split(), server.url],
            cwd=directory,
            env=os.environ | {"MURPHY_KEY": key, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=900,
        )

    return run_with_key


def test_it_prints_the_verdict_that_the_server_reached(run_example, server):
    result = run_example()

    assert result.returncode == 0, result.stderr
    assert_is_verdict(result.stdout)
    with server.create_client() as client:
        newest = client.get("/v1/tests").json()["tests"][0]
        decision = client.get(f"/v1/tests/{newest['id']}").json()["decision"]
    assert result.stdout.strip() == decision["summary"]


def test_an_error_response_fails_with_the_problem_detail(run_example, server):
    result = run_example(key="mistyped")

    with server.create_client() as client:
        problem = client.get("/v1/tests", headers={"Authorization": "Bearer mistyped"}).json()
    assert result.returncode != 0
    assert result.stdout == ""
    assert json.dumps(problem["detail"]) in result.stderr
