"""Encrypting webhook secrets with a key derived from the admin key, which no database holds."""

import secrets
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from murphy.webhooks.sending import SECRET_PREFIX


@lru_cache(64)
def _derive_fernet(admin_key: str, salt: str) -> Fernet:
    """A slow derivation, because an operator may choose a guessable `admin_key`."""
    key = Scrypt(salt.encode(), length=32, n=2**15, r=8, p=3).derive(admin_key.encode())
    return Fernet(urlsafe_b64encode(key))


def _decrypt_with_keys(stored: str, admin_keys: Sequence[str]) -> str | None:
    salt, _, token = stored.partition("$")
    for admin_key in admin_keys:
        with suppress(InvalidToken):
            return _derive_fernet(admin_key, salt).decrypt(token).decode()
    return None


class SecretCipher:
    """A ciphertext is `salt$token`. The first of `admin_keys` encrypts, and all decrypt."""

    def __init__(self, admin_keys: Sequence[str]) -> None:
        self._admin_keys = admin_keys

    def encrypt_secret(self, secret: str, salt_source: str | None) -> str:
        """Reuses the salt of the ciphertext `salt_source`, so a database needs one derivation."""
        salt = salt_source.partition("$")[0] if salt_source else secrets.token_hex(16)
        token = _derive_fernet(self._admin_keys[0], salt).encrypt(secret.encode())
        return f"{salt}${token.decode()}"

    def decrypt_secret(self, stored: str) -> str | None:
        """None if no key decrypts `stored`. Release 0.1.0 stored plaintext."""
        if stored.startswith(SECRET_PREFIX):
            return stored
        return _decrypt_with_keys(stored, self._admin_keys)

    def uses_current_key(self, stored: str) -> bool:
        return "$" in stored and _decrypt_with_keys(stored, self._admin_keys[:1]) is not None
