"""The only module here that imports Murphy's internals. Port it when they change."""

from contextlib import suppress
from pathlib import Path
from threading import Event
from unittest.mock import patch

import murphy
from murphy.api.app import create_app
from murphy.api.authentication import Authenticator
from murphy.api.operation import Services
from murphy.cli import main
from murphy.jobs.expiry_scheduler import ExpiryScheduler
from murphy.jobs.review_runner import ReviewRunner
from murphy.procedures.registry import PROCEDURES
from murphy.store.migrate import open_migrated_database
from murphy.store.store import Store

ADMIN_KEY = "golden-admin-key"
COMMAND_LINE = main


def get_package_directory():
    return Path(murphy.__file__).parent


def pin_rule_version(version):
    """Hides later rule versions, so that no test is created with one or upgraded to one."""
    released = {key: build for key, build in PROCEDURES.items() if key[1] <= version}
    return patch.dict(PROCEDURES, released, clear=True)


class WorkerKilled(BaseException):
    """Ends a review as a killed process would: its lease stays, and nothing is logged."""


class InlinePool:
    """Runs jobs in this process, which saves the start-up time of a child process."""

    def __init__(self, before_job=lambda: None):
        self._before_job = before_job

    def run_job(self, function, *args, **_):
        self._before_job()
        return function(*args)


class Service:
    """One worker on the database at `location`, without background threads."""

    def __init__(self, location, clock):
        self._store = Store(open_migrated_database(location), clock, [ADMIN_KEY])
        self.app = create_app(Services(self._store, Authenticator(ADMIN_KEY), InlinePool()))

    def run_due_expiries(self):
        ExpiryScheduler(self._store, Event()).expire_due_tests()

    def run_due_reviews(self, before_job):
        """`before_job` runs between each review's claim and its computation, and may raise."""
        with suppress(WorkerKilled):
            ReviewRunner(self._store, InlinePool(before_job), Event()).run_due_reviews()

    def apply_as_group(self, test_id, send_next):
        """Applies several requests' commands in one transaction, as a group commit does.

        `send_next` sends the next request, and returns False if there is none. Each request is
        sent from inside the submit call of the one before, so their order needs no threads.
        """
        writer, commands, results = self._store.writer, [], []

        def submit_command(_test_id, command):
            index = len(commands)
            commands.append(command)
            while not results and send_next():
                pass
            if not results:
                results.extend(writer._run_transaction(test_id, lambda: commands))
            if isinstance(results[index], Exception):
                raise results[index]
            return results[index]

        with patch.object(writer, "submit_command", submit_command):
            while send_next():
                pass

    def close(self):
        self._store.close()
