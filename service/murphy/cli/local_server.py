"""A real server in a child process, on a free loopback port."""

import os
import re
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

lazy import httpx

SERVE_COMMAND = (sys.executable, "-m", "murphy.cli", "serve")


class LocalServer(NamedTuple):
    url: str
    key: str
    pid: int  # also the id of its process group

    def create_client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


@contextmanager
def run_local_server(
    database: str,
    workers: int = 1,
    port: int = 0,
    key: str | None = None,
    command: Sequence[str] = SERVE_COMMAND,
    webhook_hosts: Sequence[str] = (),
    log: IO[str] | None = None,
) -> Iterator[LocalServer]:
    """The server's webhooks resolve and connect only to `webhook_hosts`.

    Its log is written to `log`. If that is None, only warnings and errors are printed.
    """
    key = key or secrets.token_urlsafe()
    settings = {
        "MURPHY_HOST": "127.0.0.1",
        "MURPHY_PORT": str(port),
        "MURPHY_DATABASE": database,
        "MURPHY_WORKERS": str(workers),
        "MURPHY_ADMIN_KEY": key,
        "MURPHY_LOG_LEVEL": "info" if log else "warning",
        "MURPHY_WEBHOOK_DELIVERY": "allowed" if webhook_hosts else "off",
        "MURPHY_WEBHOOK_ALLOW_HOST": " ".join(webhook_hosts),
    }
    with (
        # A server that is killed cannot remove its own temporary files.
        TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        subprocess.Popen(
            command,
            env=os.environ | settings | {"TMPDIR": directory},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            process_group=0,
        ) as process,
    ):
        try:
            banner = process.stdout.readline() if process.stdout else ""
            url = re.search(r"http://\S+", banner)
            if url is None:
                raise RuntimeError("The server did not start. Its error is printed above.")
            yield LocalServer(url[0], key, process.pid)
        finally:
            # Every acknowledged write is durable, so no graceful shutdown is needed.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
