"""Resource ids and responses that several routes share."""

import secrets

from flask import Response, jsonify

from murphy.api.idempotency import derive_id
from murphy.engine.commands import Idempotency
from murphy.json_values import Json


def generate_id(prefix: str, idempotency: Idempotency | None) -> str:
    """Derived from the idempotency key if there is one, so that a retry gets the same id."""
    source = idempotency.key.encode() if idempotency else secrets.token_bytes()
    return derive_id(prefix, source)


def build_secret_response(body: Json) -> Response:
    response = jsonify(body)
    response.status_code, response.cache_control.no_store = 201, True
    return response


def build_empty_response() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response
