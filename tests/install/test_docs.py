"""The docs' examples, run against a real server."""

import json
import re
import shlex
import sys

import pytest

from tests.install.support import (
    ROOT,
    assert_is_verdict,
    assert_readme_example_decides,
    read_code_blocks,
    run_command,
    run_server_script,
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("docs")


@pytest.fixture(scope="module")
def server(directory):
    with run_server_script(
        f"{shlex.quote(sys.executable)} -m murphy.cli serve", directory
    ) as started:
        yield started._replace(key=(directory / "murphy.key").read_text().strip())


def test_the_readme_example(server, directory):
    assert_readme_example_decides(sys.executable, directory, server.url)


def test_the_batches_example(server, directory):
    assert_is_verdict(
        run_command(sys.executable, ROOT / "examples/batches.py", server.url, cwd=directory)
    )


PAGES = [f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if read_code_blocks(page, "http")])
def test_documented_requests_succeed(server, page):
    requests = read_code_blocks(page, "http")
    with server.create_client() as client:
        for request in requests:
            line, _, body = request.partition("\n")
            response = client.request(*line.split(), json=json.loads(body) if body else None)
            assert response.is_success, f"{line}: {response.text}"


def test_the_documented_problem(server):
    (documented,) = map(json.loads, read_code_blocks("docs/configuration.md", "json"))
    question = {"type": "threshold", "of": "max", "threshold": 0.2}
    with server.create_client() as client:
        response = client.post(
            "/v1/tests", json={"question": question, "arms": ["a"], "epsilom": 0}
        )
    assert response.json() == documented


def test_link_targets_and_anchors_exist():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", item).replace(" ", "-") for item in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
