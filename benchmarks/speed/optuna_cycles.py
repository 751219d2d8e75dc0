"""Optuna's ask and tell at their cheapest: a random sampler, one choice, and a new study."""

import time
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import optuna
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from benchmarks.speed import designs
from benchmarks.speed.backends import Backend, Sqlite, execute_autocommit
from benchmarks.speed.report import check_equal

VERSION = optuna.__version__
_ARM = {"arm": optuna.distributions.CategoricalDistribution(designs.build_arm_ids(designs.ARMS))}

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _measure_cycle_rate(storage: BaseStorage, seconds: float, threads: int) -> float:
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler())

    def cycle_until(deadline: float) -> int:
        cycles = 0
        while not cycles or time.perf_counter() < deadline:
            study.tell(study.ask(_ARM), designs.draw_bit())
            cycles += 1
        return cycles

    warm_up_cycles = sum(cycle_until(0) for _ in range(3))
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        cycles = sum(pool.map(cycle_until, [start + seconds] * threads))
        elapsed = time.perf_counter() - start
    complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    check_equal("Optuna's stored trials", len(complete), warm_up_cycles + cycles)
    return cycles / elapsed


def measure_on_database(backend: Backend, seconds: float) -> float:
    with backend.create_database() as url:
        if isinstance(backend, Sqlite):
            # As Murphy has it. Optuna's default syncs more often.
            execute_autocommit(url, "PRAGMA journal_mode = WAL")
        storage = RDBStorage(url)
        try:
            return _measure_cycle_rate(storage, seconds, threads=1)
        finally:
            storage.engine.dispose()


def measure_on_journal(seconds: float, threads: int) -> float:
    with TemporaryDirectory() as directory:
        storage = JournalStorage(JournalFileBackend(f"{directory}/journal"))
        return _measure_cycle_rate(storage, seconds, threads)
