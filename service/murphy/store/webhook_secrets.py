"""Keeping every stored webhook secret encrypted with the current admin key."""

import sqlalchemy as sa

from murphy.store.erasure import request_erasure
from murphy.store.tables import webhooks
from murphy.webhooks.cipher import SecretCipher

_STORED = webhooks.c.encrypted_secret
_ANY_CIPHERTEXT = sa.select(_STORED).where(_STORED.contains("$")).limit(1)


def encrypt_secret(connection: sa.Connection, cipher: SecretCipher, secret: str) -> str:
    return cipher.encrypt_secret(secret, connection.scalar(_ANY_CIPHERTEXT))


def reencrypt_secrets(connection: sa.Connection, cipher: SecretCipher, now: float) -> None:
    """Replaces plaintexts and a previous key's ciphertexts. Leaves those of an unknown key."""
    has_replaced = False
    for pk, stored in connection.execute(sa.select(webhooks.c.pk, _STORED)).all():
        if not cipher.uses_current_key(stored) and (secret := cipher.decrypt_secret(stored)):
            values = {_STORED: encrypt_secret(connection, cipher, secret)}
            connection.execute(webhooks.update().where(webhooks.c.pk == pk).values(values))
            has_replaced = True
    if has_replaced:
        request_erasure(connection, now)
