"""The Idempotency-Key header (draft-ietf-httpapi-idempotency-key-header).

A key's scope is the test, not the API key, so a retry is recognized after the API key is rotated.
"""

import json
from hashlib import sha256
from typing import Any

from flask import request
from marshmallow import ValidationError
from werkzeug.http import quote_header_value, unquote_header_value

from murphy.api.access import ADMIN, Caller
from murphy.api.problems import ParameterError
from murphy.api.schemas.fields import Name
from murphy.engine.commands import Idempotency
from murphy.store.store import Store

IDEMPOTENCY_KEY = Name(
    "Unique text such as a UUID, bare or quoted. A retry with the same key and body takes effect "
    "once, whichever API key sends it."
)
# The operations that derive a resource's id from the key, with the id's prefix.
_ID_PREFIXES = {"create_test": "t", "create_webhook": "wh"}


def read_idempotency_key() -> str | None:
    """The draft's quoted string and its bare content are the same key."""
    header = request.environ.get("HTTP_IDEMPOTENCY_KEY")
    if header is None or request.method != "POST":
        return None
    try:
        return IDEMPOTENCY_KEY.deserialize(unquote_header_value(header))
    except ValidationError as error:
        raise ParameterError({"Idempotency-Key": error.messages}) from None


def derive_id(prefix: str, source: bytes) -> str:
    return f"{prefix}-{sha256(source).hexdigest()[:20]}"


def resolve_idempotency(
    store: Store, caller: Caller, test_id: str | None, body: Any
) -> Idempotency | None:
    """The stored form of the request's key, and its fingerprint. `body` is deserialized."""
    if (key := read_idempotency_key()) is None:
        return None
    fingerprint = _compute_fingerprint(request.path, body)
    # Release 0.1.0 stored the header verbatim.
    header = request.environ["HTTP_IDEMPOTENCY_KEY"]
    spellings = list(dict.fromkeys([header, key, quote_header_value(key, allow_token=False)]))
    if prefix := _ID_PREFIXES.get(request.endpoint or ""):
        source = _find_id_source(store, caller, prefix, spellings)
        return Idempotency(source or f"{ADMIN.name} {key}", fingerprint)
    if test_id is None:
        return None
    # No API key is named "*".
    stored_key = f"* {key}"
    if legacy := store.legacy_idempotency.find_receipts(test_id, spellings):
        receipt = max(
            legacy,
            key=lambda each: (each.key_name == caller.name, each.fingerprint == fingerprint),
        )
        stored_key = receipt.key
        if receipt.key_name == caller.name:
            return Idempotency(stored_key, fingerprint)
    if caller.is_blinded:
        # Never matches another API key's receipt: a match would confirm a guess of its values.
        fingerprint = _compute_fingerprint(request.path, body, caller.name)
    return Idempotency(stored_key, fingerprint)


def _compute_fingerprint(*content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _find_id_source(store: Store, caller: Caller, prefix: str, spellings: list[str]) -> str | None:
    """The text from which an existing resource's id was derived, the caller's own first."""
    names = dict.fromkeys([caller.name, ADMIN.name, *store.legacy_idempotency.list_admin_names()])
    sources = (f"{name} {spelling}" for name in names for spelling in spellings)
    sources_by_id = {derive_id(prefix, source.encode()): source for source in sources}
    existing = store.legacy_idempotency.find_existing_ids(list(sources_by_id))
    return next((source for id_, source in sources_by_id.items() if id_ in existing), None)
