"""A backup is a SQLite file with a magic number and a checksum in its header.

SQLite leaves both fields to the application: https://www.sqlite.org/fileformat.html. Its own
integrity check would not detect a changed value.
"""

import zlib
from pathlib import Path

_CHECKSUM_FIELD, _MAGIC_FIELD = slice(60, 64), slice(68, 72)
_MAGIC = b"MrpB"
_BLOCK_BYTES = 1 << 20


def _read_header(path: Path) -> bytearray:
    with path.open("rb") as file:
        return bytearray(file.read(100))


def _compute_header(path: Path) -> bytearray:
    """The header with the magic number and the checksum of the file's current contents."""
    header = _read_header(path)
    header[_MAGIC_FIELD], header[_CHECKSUM_FIELD] = _MAGIC, bytes(4)
    checksum = zlib.crc32(header)
    with path.open("rb") as file:
        file.seek(len(header))
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    header[_CHECKSUM_FIELD] = checksum.to_bytes(4)
    return header


def write_checksum(path: Path) -> None:
    with path.open("r+b") as file:
        file.write(_compute_header(path))


def is_backup(path: Path) -> bool:
    return path.is_file() and _read_header(path)[_MAGIC_FIELD] == _MAGIC


def has_valid_checksum(path: Path) -> bool:
    return _read_header(path) == _compute_header(path)
