"""One run on each database. docs/faults.md says how to vary them."""

import os
import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from murphy.cli.local_server import SERVE_COMMAND
from tests.faults import faults
from tests.faults.deployment import run_deployment
from tests.faults.processes import SERVE_WITH_SHORT_LEASE, run_postgres

SEED = int(os.environ.get("MURPHY_FAULT_SEED", 1))
ROUNDS = int(os.environ.get("MURPHY_FAULT_ROUNDS", 1))


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def records(request, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("The fault suite needs Linux.")
    if request.param == "sqlite":
        file = SimpleNamespace(url=str(tmp_path_factory.mktemp("faults") / "murphy.db"))
        storage, schedule = nullcontext(file), [*faults.ON_ANY_DATABASE, faults.fill_disk]
    else:
        storage, schedule = run_postgres(), [*faults.ON_ANY_DATABASE, faults.kill_postgres]
    command = SERVE_COMMAND if ROUNDS > 1 else SERVE_WITH_SHORT_LEASE
    with (
        storage as database,
        run_deployment(database, f"{SEED} {request.param}", command) as deployment,
    ):
        with deployment.apply_load():
            deployment.wait_for_responses(deployment.nodes)
            for _ in range(ROUNDS):
                for fault in deployment.random.sample(schedule, len(schedule)):
                    failures, start = deployment.watch_failures(), time.monotonic()
                    fault(deployment)
                    deployment.wait_for_recovery()
                    seconds = time.monotonic() - start
                    print(f"{fault.__name__}: {len(failures())} failed attempts, {seconds:.0f} s")
        collected = deployment.collect_records()
    outcomes, decisions = (
        len(list(collected.iterate_log(kind))) for kind in ("outcome", "decided")
    )
    print(f"{len(collected.writes)} writes, {outcomes} outcomes, {decisions} decisions")
    return collected
