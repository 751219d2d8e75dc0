import re
import shlex
import subprocess
from pathlib import Path

from murphy.cli.local_server import run_local_server

ROOT = Path(__file__).resolve().parents[2]
DOCUMENTED_URL = "http://127.0.0.1:8000"


def run_command(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def read_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def read_readme_commands(substring):
    (block,) = [item for item in read_code_blocks("README.md", "sh") if substring in item]
    return block


def run_server_script(script, directory):
    """Run a shell script that starts a server, with default settings except for the address."""
    setup = (
        f"cd {shlex.quote(str(directory))}; unset MURPHY_{{ADMIN_KEY,DATABASE,WORKERS,KEY_FILE}}"
    )
    return run_local_server("", command=["bash", "-ec", f"{setup}\n{script}"])


def assert_is_verdict(output):
    # Examples are random, so the verdict may rarely be the wrong one.
    assert re.search(r"^The highest mean is (above|below) .* shown on \d+ ", output, re.M), output


def assert_readme_example_decides(python, directory, url):
    (example,) = read_code_blocks("README.md", "python")
    assert DOCUMENTED_URL in example
    assert_is_verdict(
        run_command(python, "-c", example.replace(DOCUMENTED_URL, url), cwd=directory)
    )
