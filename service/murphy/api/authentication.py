"""Authentication by the admin key, a sign-in token or a named key."""

import hmac
import os
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from flask import Request
from itsdangerous import TimestampSigner
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from murphy.api.access import ADMIN, Caller, Role
from murphy.fsync import sync_descriptor
from murphy.store.store import Store

TOKEN_MINUTES = 60
_TOKEN_NAME = "sign-in"


class Authenticator:
    def __init__(self, admin_key: str) -> None:
        if not admin_key:
            raise ValueError("The admin key must not be empty.")
        self._admin_key = admin_key.encode()
        self._signer = TimestampSigner(admin_key, salt=_TOKEN_NAME, digest_method=sha256)

    def create_token(self) -> str:
        """A short-lived token to read, plan and create tests, so that the key is never printed."""
        return self._signer.sign(_TOKEN_NAME).decode()

    def _is_valid_token(self, key: str) -> bool:
        return key.startswith(f"{_TOKEN_NAME}.") and self._signer.validate(key, 60 * TOKEN_MINUTES)

    def authenticate_request(self, request: Request, store: Store, test_id: str | None) -> Caller:
        """The admin key needs no database query, and a named key needs one."""
        scheme, _, key = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() == "bearer":
            if hmac.compare_digest(key.strip().encode("latin-1"), self._admin_key):
                return ADMIN
            if self._is_valid_token(key.strip()):
                # A token is printed, so it must not be able to create a key or change a test.
                role: Role = "admin" if request.endpoint == "create_test" else "analyst"
                return Caller(ADMIN.name, role, is_token=True)
            if caller_fields := store.keys.authenticate_key(key.strip(), test_id):
                return Caller(**caller_fields)
        raise Unauthorized(
            "Send a valid key in the header `Authorization: Bearer KEY`. After a restore, or its "
            "owner's revocation, a named key is suspended until an admin confirms it.",
            www_authenticate=WWWAuthenticate("bearer"),
        )


def load_or_create_key(path: Path) -> str:
    """The first start creates the key, in a file that only its owner can read."""
    if not path.exists():
        with NamedTemporaryFile("w", dir=path.parent) as temporary_file:
            print(secrets.token_urlsafe(32), file=temporary_file, flush=True)
            sync_descriptor(temporary_file.fileno())
            # A hard link is atomic, and never replaces the key of a server that started first.
            with suppress(FileExistsError):
                os.link(temporary_file.name, path)
    return path.read_text().strip()
