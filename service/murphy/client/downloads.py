"""Atomic saving of exports."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from murphy.client.errors import Unanswered
from murphy.fsync import sync_descriptor


def _is_complete(lines: Iterable[bytes], log_hash: bytes) -> bool:
    found, line = False, b""
    for index, line in enumerate(lines):
        # The first line is a header, which may quote the hash.
        found = found or (index > 0 and log_hash in line)
    return found and line.endswith(b"\n")


def save_export(chunks: Iterable[bytes], destination: Path, log_hash: str) -> None:
    """The export must contain the entry with `log_hash`, since a proxy can hide a truncation."""
    destination = destination.resolve()
    if destination.exists() and not destination.is_file():
        raise ValueError(f"{destination} is not a regular file.")
    with TemporaryDirectory(prefix=".murphy-", dir=destination.parent) as directory:
        partial_path = Path(directory, "incomplete")
        # An admin's export holds the seed.
        partial_path.touch(0o600)
        with partial_path.open("r+b") as file:
            file.writelines(chunks)
            file.flush()
            sync_descriptor(file.fileno())
            file.seek(0)
            if not _is_complete(file, log_hash.encode()):
                raise Unanswered("The export was truncated, so it was not saved.")
        partial_path.replace(destination)
