"""The README's own commands, on the committed tree."""

import shlex
import shutil
import sys

import httpx
import pytest

from tests.install.support import (
    ROOT,
    assert_readme_example_decides,
    read_readme_commands,
    run_command,
    run_server_script,
)

pytestmark = pytest.mark.install


@pytest.fixture(autouse=True)
def _require_wheels(monkeypatch):
    """A plain install needs no compiler: pip fails if any dependency has no wheel."""
    monkeypatch.setenv("PIP_ONLY_BINARY", ":all:")


@pytest.fixture
def clone(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clone")
    run_command("git", "clone", "--quiet", ROOT, directory)
    return directory


def check_server(script, directory):
    with run_server_script(script, directory) as server:
        assert_readme_example_decides(directory / ".venv/bin/python", directory, server.url)
        assert httpx.get(f"{server.url}/docs/", trust_env=False).status_code == 200


def check_install(source, directory):
    check_server(
        f"SOURCE={shlex.quote(str(source))}\n{read_readme_commands('pip install')}", directory
    )
    assert "Verdict: above" in run_command(".venv/bin/murphy", "demo", "--seed", "1", cwd=directory)


def test_from_a_fresh_clone(clone):
    check_server(read_readme_commands("make serve"), clone)
    assert run_command("git", "status", "--porcelain", cwd=clone) == ""


def test_make_recreates_a_virtual_environment_of_an_older_python(clone):
    run_command(sys.executable, "-m", "venv", ".venv", cwd=clone)
    (clone / ".venv/.installed").touch()
    assert "pip install" not in run_command("make", "--dry-run", "serve", cwd=clone)

    # Like an older interpreter, this one fails the Makefile's version check.
    python = clone / ".venv/bin/python"
    python.unlink()
    python.symlink_to(shutil.which("false"))
    assert "Verdict: above" in run_command("make", "demo", "ARGS=--seed 1", cwd=clone)
    run_command(python, "-c", "import murphy")


def test_from_a_wheel(clone, tmp_path):
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    check_install(wheel, tmp_path)


def test_from_a_git_url(clone, tmp_path):
    check_install(f"git+{clone.as_uri()}", tmp_path)
