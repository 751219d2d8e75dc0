"""Durability on macOS, whose F_FULLFSYNC is simulated."""

import errno
import fcntl
import os
from contextlib import closing
from unittest.mock import Mock

import pytest

from murphy.fsync import sync_descriptor
from murphy.store.migrate import open_migrated_database


@pytest.mark.parametrize("error", [None, OSError(errno.ENOTSUP, "Not supported")])
def test_full_fsync_is_preferred_and_fsync_is_the_fallback(monkeypatch, error):
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", Mock(side_effect=error))
    monkeypatch.setattr(os, "fsync", Mock())
    sync_descriptor(7)
    fcntl.fcntl.assert_called_once_with(7, 51)
    assert os.fsync.called == bool(error)


def test_sqlite_commits_with_full_fsync(tmp_path):
    database = open_migrated_database(str(tmp_path / "murphy.db"))
    with closing(database), database.begin_write() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
