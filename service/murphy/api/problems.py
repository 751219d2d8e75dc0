"""Converts every error to an RFC 9457 problem response."""

import logging
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from itertools import islice

from flask import Flask, Response, current_app, jsonify, request
from marshmallow import ValidationError
from marshmallow.exceptions import SCHEMA
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from murphy.api import limits
from murphy.api.errors import MAX_ERRORS, convert_schema_error, flatten_messages, format_pointer
from murphy.errors import RequestError, UnavailableError
from murphy.json_values import Json
from murphy.store.errors import describe_storage_error

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_SIZE_ERROR = f"Keep a body within {limits.BODY_BYTES >> 20} MiB: send it in parts."


class ParameterError(Exception):
    """A query parameter or header that failed validation. Its argument is the messages."""


def build_problem_parts(status: int, detail: str) -> tuple[Json, list[tuple[str, str]]]:
    """The body, and the headers that go with its status."""
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    headers = [("Retry-After", "1")] if status == HTTPStatus.SERVICE_UNAVAILABLE else []
    return body | {"detail": detail, "errors": []}, headers


def build_problem(status: int, detail: str, errors: list[Json] | None = None) -> Response:
    body, headers = build_problem_parts(status, detail)
    response = jsonify(body | {"errors": errors or []})
    response.status_code, response.mimetype = status, MEDIA_TYPE
    response.headers.extend(headers)
    return response


def _build_field_problem(status: int, location_key: str, errors: list[tuple[str, str]]) -> Response:
    summary = " ".join(f"{path}: {detail}" if path else detail for path, detail in errors[:3])
    items = [{location_key: path, "detail": detail} for path, detail in errors]
    return build_problem(status, summary, items)


def _handle_request_error(error: RequestError | ValidationError) -> Response:
    if isinstance(error, ValidationError):
        error = convert_schema_error(error)
    if not error.field_errors:
        return build_problem(error.status, error.detail)
    errors = [(format_pointer(path), message) for path, message in error.field_errors]
    return _build_field_problem(error.status, "pointer", errors)


def _handle_parameter_error(error: ParameterError) -> Response:
    messages = islice(flatten_messages(error.args[0]), MAX_ERRORS)
    # A parameter may be named "_schema", marshmallow's key for schema-level errors.
    errors = [(str(path[0]) if path else SCHEMA, message) for path, message in messages]
    return _build_field_problem(422, "parameter", errors)


def _handle_http_error(error: HTTPException) -> Response:
    response = build_problem(error.code or 500, error.description or error.name)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _handle_unexpected_error(check_ready: Callable[[], None], error: Exception) -> Response:
    if getattr(request.input_stream, "failed", False):
        return build_problem(400, "The body's chunks are not valid HTTP.")
    if cause := describe_storage_error(error):
        logger.error("The database failed: %s", cause)
        detail = "The database is unavailable. Retry with the same Idempotency-Key."
        return build_problem(503, detail)
    if current_app.testing:
        raise error
    # Flask's own line would give the path, which may hold a unit's id.
    logger.error("The request failed", exc_info=error)
    try:
        check_ready()
    except UnavailableError as readiness_error:
        # After a newer release's migration, this release may be unable to read a test.
        return _handle_request_error(readiness_error)
    return build_problem(500, "The server's log has the cause, under this response's X-Request-Id.")


def register_error_handlers(app: Flask, check_ready: Callable[[], None]) -> None:
    app.register_error_handler(RequestError, _handle_request_error)
    app.register_error_handler(ValidationError, _handle_request_error)
    app.register_error_handler(ParameterError, _handle_parameter_error)
    app.register_error_handler(RequestEntityTooLarge, lambda _: build_problem(413, _SIZE_ERROR))
    app.register_error_handler(HTTPException, _handle_http_error)
    app.register_error_handler(Exception, partial(_handle_unexpected_error, check_ready))
