"""Flushing a file to permanent storage."""

import os
from contextlib import suppress


def sync_descriptor(descriptor: int) -> None:
    """On macOS, `os.fsync` leaves the data in the drive's cache, and F_FULLFSYNC flushes it."""
    # Windows has no fcntl, Linux has no F_FULLFSYNC, and some file systems reject it.
    with suppress(ImportError, OSError):
        import fcntl

        if command := getattr(fcntl, "F_FULLFSYNC", None):
            fcntl.fcntl(descriptor, command)
            return
    os.fsync(descriptor)
