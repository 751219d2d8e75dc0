"""The Dockerfile's own instructions, run as root without a Docker engine.

The interpreter behind this virtual environment replaces the base image's, so the image's non-root
user must be able to run it. The image's paths are moved under a temporary directory.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from dockerfile_parse import DockerfileParser

from murphy.cli.local_server import run_local_server
from tests.install.support import ROOT, assert_readme_example_decides, run_command

pytestmark = pytest.mark.install

BASE_PYTHON = Path(sys.executable).resolve()
BASE_PATH = f"{BASE_PYTHON.parent}:/usr/bin:/bin"


@pytest.fixture
def image():
    # Not under pytest's temporary directory, which the image's user could not enter.
    with TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        text = re.sub(r"/(opt|var)/", rf"{root}/\1/", (ROOT / "Dockerfile").read_text())
        yield DockerfileParser(fileobj=BytesIO(text.encode()), parent_env={"PATH": BASE_PATH})


def copy_sources(*paths):
    *sources, target = paths
    Path(target).mkdir(parents=True, exist_ok=True)
    for source in sources:
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, target, dirs_exist_ok=True)
        else:
            shutil.copy(ROOT / source, target)


def build_image(image):
    """Returns the last value of each instruction."""
    for step in image.structure:
        if step["instruction"] == "COPY":
            copy_sources(*step["value"].split())
        elif step["instruction"] == "RUN":
            run_command("sh", "-c", step["value"], env=os.environ | {"PATH": BASE_PATH})
    return {step["instruction"]: step["value"] for step in image.structure}


def test_the_image_installs_starts_and_reports_its_health(image):
    config = build_image(image)
    user, group = config["USER"].split(":")
    assert config["FROM"].startswith(f"python:{sys.version_info.major}.{sys.version_info.minor}-")
    volume = Path(config["VOLUME"])

    def build_container_command(exec_form, port):
        settings = image.envs | {"MURPHY_HOST": "127.0.0.1", "MURPHY_PORT": port}
        return [
            *("setpriv", "--reuid", user, "--regid", group, "--clear-groups"),
            *("env", "--ignore-environment", "--chdir", config["WORKDIR"]),
            *(f"{name}={value}" for name, value in settings.items()),
            *json.loads(exec_form),
        ]

    def run_health_check(port):
        command = build_container_command(config["HEALTHCHECK"].partition("CMD")[2], port)
        return subprocess.run(command, capture_output=True, timeout=30).returncode

    # Fails with "Permission denied" if BASE_PYTHON is in a private directory, such as /root.
    run_command(*build_container_command(json.dumps([str(BASE_PYTHON), "-c", "import ssl"]), 0))
    with run_local_server("", command=build_container_command(config["CMD"], 0)) as server:
        assert run_health_check(server.url.rpartition(":")[2]) == 0
        assert_readme_example_decides(sys.executable, volume, server.url)
    assert (volume / "murphy.db").stat().st_uid == int(user) != 0

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert run_health_check(not_listening.getsockname()[1]) == 1
