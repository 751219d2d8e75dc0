"""The OpenAPI document and the browsable reference."""

import os
import re
import subprocess
import sys
from urllib.parse import urljoin

import pytest
from ruamel.yaml import YAML

from murphy.api.openapi import render_openapi_yaml
from tests.support.contract import DOCUMENT, OPERATIONS, build_validator


def test_the_committed_document_has_not_drifted(pytestconfig):
    committed = (pytestconfig.rootpath / "openapi.yaml").read_text(encoding="utf-8")
    is_current = committed == render_openapi_yaml()
    assert is_current, "Run: murphy openapi > openapi.yaml"


@pytest.mark.parametrize("name", OPERATIONS)
def test_examples_fit_their_schemas(name):
    operation = OPERATIONS[name]
    parts = [operation.get("requestBody", {}), *operation["responses"].values()]
    parts += DOCUMENT["components"]["responses"].values()
    described = [media for part in parts for media in part.get("content", {}).values()]
    described += [item for item in operation.get("parameters", []) if "example" in item]
    for item in described:
        examples = [example["value"] for example in item.get("examples", {}).values()]
        for example in examples or [item["example"]]:
            build_validator(item["schema"]).validate(example)


def test_the_reference_needs_no_key_and_loads_nothing_from_outside(api):
    def fetch_without_key(path):
        with api.send("GET", path, None, {"Authorization": ""}) as response:
            assert response.status_code == 200
            return response.data

    page = fetch_without_key("/docs/").decode()
    assert not re.search(r"""["'(](https?:)?//(?!localhost/)""", page)
    assert '"validatorUrl": null' in page
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert any(link.endswith(".js") for link in links)
    for link in links:
        content = fetch_without_key(urljoin("/docs/", link))
        if link.endswith(".css"):
            assert not re.search(rb"""@import|url\(["']?(https?:)?//""", content)
    # Tools that read the file may parse either version of YAML.
    for directive in (b"", b"%YAML 1.1\n---\n"):
        assert (
            YAML(typ="safe", pure=True).load(directive + fetch_without_key("/openapi.yaml"))
            == DOCUMENT
        )


def test_schemathesis_finds_nothing(server, location, pytestconfig, tmp_path):
    root = pytestconfig.rootpath
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "--config-file",
        root / "schemathesis.toml",
    ]
    command += ["run", root / "openapi.yaml", "--url", server.url]
    command += ["--header", f"Authorization: Bearer {server.key}"]
    # The coverage phase takes minutes, and mostly meets validation, which needs no database.
    if os.environ.get("CI") != "true" or "://" in location:
        command += ["--phases", "examples,fuzzing,stateful"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(rf"Tested: {len(OPERATIONS)}\b", result.stdout)
