"""Fetch a unit's arm with an OpenFeature SDK, by its Remote Evaluation Protocol (OFREP)."""

import re

import marshmallow
from flask import Response, jsonify, request
from marshmallow import fields

from murphy.api.errors import convert_schema_error, format_pointer
from murphy.api.operation import Operation, RequestContext, Routes, Services
from murphy.api.routes import examples
from murphy.api.schemas import ofrep
from murphy.api.schemas.fields import Nested, TestId
from murphy.errors import ConflictError, NotFoundError, ValidationError
from murphy.json_values import Json
from murphy.store.flags import MAX_FLAGS, FlagEvaluation

_FLAGS = "/ofrep/v1/evaluate/flags"
# OFREP's enum has no DEFAULT, and providers may cache STATIC, which enrolment would invalidate.
_REASONS = {"running": "UNKNOWN", "paused": "DISABLED", "stopped": "STATIC"}
_MISSING_UNIT_MESSAGE = "Give the unit's id as the context's targetingKey."
_UNIT_PATHS = (("context",), ("context", "targetingKey"))
_ABSENT_MESSAGES = [fields.Field.default_error_messages[key] for key in ("required", "null")]
_match_test_id = re.compile(TestId.PATTERN).fullmatch


def _serialize_flag(served: FlagEvaluation) -> Json:
    assignment = {"assignment": served.assignment} if served.assignment else {}
    return {
        "key": served.test_id,
        "value": served.arm if served.payload is None else served.payload,
        "variant": served.arm,
        "reason": "SPLIT" if assignment else _REASONS[served.status],
        "metadata": {"status": served.status, **assignment},
    }


def _build_error(code: str, details: str) -> Json:
    return {"errorCode": code, "errorDetails": details}


def _build_context_error(error: marshmallow.ValidationError) -> Json:
    errors = convert_schema_error(error).field_errors
    if any(message in _ABSENT_MESSAGES for path, message in errors if tuple(path) in _UNIT_PATHS):
        return _build_error("TARGETING_KEY_MISSING", _MISSING_UNIT_MESSAGE)
    details = " ".join(f"{format_pointer(path)}: {message}" for path, message in errors)
    return _build_error("INVALID_CONTEXT", details)


class _OfrepOperation(Operation):
    """Providers read OFREP's own error bodies, not problems."""

    def handle_request(self, services: Services, **path: str) -> Response:
        try:
            return super().handle_request(services, **path)
        except NotFoundError as error:
            status, body = 404, _build_error("FLAG_NOT_FOUND", error.detail)
        except ConflictError as error:
            status, body = 400, _build_error("GENERAL", error.detail)
        except ValidationError as error:
            status, body = 400, _build_error("PARSE_ERROR", error.detail)
        except marshmallow.ValidationError as error:
            status, body = 400, _build_context_error(error)
        response = jsonify(path | body)
        response.status_code = status
        return response


routes = Routes("OpenFeature", "Fetch a unit's arm with an OpenFeature SDK.", _OfrepOperation)

_KEY = examples.PATH["test_id"]
_EXAMPLE = _serialize_flag(FlagEvaluation(_KEY, "running", "a", None, examples.ASSIGNMENT_ID))
_REQUESTS = {"unit": {"context": {"targetingKey": "u1"}}}
_MISSING_UNIT_EXAMPLE = _build_error("TARGETING_KEY_MISSING", _MISSING_UNIT_MESSAGE)
_NOT_FOUND_EXAMPLE = _build_error("FLAG_NOT_FOUND", "There is no test with this id.")


@routes.add_operation(
    "POST",
    f"{_FLAGS}/<key>",
    role="runner",
    body=Nested(ofrep.FlagRequest),
    query=ofrep.FlagQuery(),
    examples=_REQUESTS,
    responses={
        200: (ofrep.FlagValue, _EXAMPLE),
        400: (ofrep.FlagFailure, {"key": _KEY} | _MISSING_UNIT_EXAMPLE),
        404: (ofrep.FlagFailure, {"key": _KEY} | _NOT_FOUND_EXAMPLE),
    },
)
def evaluate_flag(context: RequestContext, key: str) -> Json:
    """Evaluate a test as a flag, enrolling the unit.

    Like `next` with `targetingKey` as the unit. A paused, full or stopped test serves its winner,
    else its control, else an error, on which the SDK uses the caller's default.
    """
    unit = context.body["context"]["unit"]
    return _serialize_flag(context.store.flags.evaluate_flag(key, unit, context.caller.name))


def _select_visible_flags(context: RequestContext) -> list[str] | None:
    """The test ids to evaluate, or None for all tests that are not archived."""
    requested, granted = context.body["context"].get("flags"), context.granted_tests
    if isinstance(requested, list) and all(isinstance(item, str) for item in requested):
        test_ids = [
            item
            for item in requested[:MAX_FLAGS]
            if _match_test_id(item) and (granted is None or item in granted)
        ]
        if not requested or context.store.flags.has_any_test(test_ids):
            if len(requested) > MAX_FLAGS:
                message = f"Give 0 to {MAX_FLAGS} items."
                raise marshmallow.ValidationError({"context": {"flags": [message]}})
            return test_ids
    # `flags` is absent, or is the application's own attribute.
    if granted is None:
        return None
    return [test_id for test_id, archived in granted.items() if not archived]


@routes.add_operation(
    "POST",
    _FLAGS,
    role="runner",
    body=Nested(ofrep.BulkFlagRequest),
    query=ofrep.BulkFlagQuery(),
    examples=_REQUESTS,
    headers={"If-None-Match": "The ETag of an earlier response. If it matches, a 304."},
    responses={
        200: (ofrep.FlagValues, {"flags": [_EXAMPLE]}),
        304: None,
        400: (ofrep.FlagFailure, _MISSING_UNIT_EXAMPLE),
    },
)
def evaluate_flags(context: RequestContext) -> Response:
    """Evaluate all flags, enrolling the unit in none.

    A test that has not enrolled the unit gives its control, or is left out if it has none.
    """
    unit = context.body["context"]["unit"]
    flags = context.store.flags.look_up_flags(unit, _select_visible_flags(context))
    response = jsonify(flags=[_serialize_flag(served) for served in flags])
    response.add_etag()
    # Werkzeug's conditional responses are for GET and HEAD only.
    if request.if_none_match.contains_weak(response.get_etag()[0] or ""):
        response.status_code = 304
        del response.headers["Content-Type"]
    return response
