"""Validates responses against the OpenAPI document."""

import json
from functools import cache
from urllib.parse import urlsplit

from jsonschema_rs import Draft202012Validator
from werkzeug.exceptions import HTTPException

from murphy.api.app import create_app
from murphy.api.openapi import build_openapi_document

DOCUMENT = build_openapi_document()
OPERATIONS = {
    operation["operationId"]: operation
    for methods in DOCUMENT["paths"].values()
    for operation in methods.values()
}
_ROUTES = create_app(services=None).url_map.bind("")
# The document lets responses gain fields. Here an undocumented field is an error.
_STRICT_SCHEMAS = {
    name: {"additionalProperties": False} | schema
    for name, schema in DOCUMENT["components"]["schemas"].items()
}


def build_validator(schema):
    root = schema | {"components": {"schemas": _STRICT_SCHEMAS}}
    return Draft202012Validator(root, validate_formats=True)


@cache
def _get_validators(operation, status):
    """A validator for each media type. A request that fits no operation gets a problem."""
    response = OPERATIONS[operation]["responses"].get(str(status)) if operation else None
    assert response or not operation, f"{operation} does not document the status {status}"
    if response is None or "$ref" in response:
        name = response["$ref"].rpartition("/")[2] if response else "Problem404"
        response = DOCUMENT["components"]["responses"][name]
    return {
        kind: build_validator(item["schema"]) for kind, item in response.get("content", {}).items()
    }


def _reject_constant(name):
    raise AssertionError(f"{name} is not JSON")


def validate_response(method, url, status, media_type, text):
    """The parsed body, which must be strict JSON of the documented schema."""
    try:
        operation, _ = _ROUTES.match(urlsplit(url).path, method)
    except HTTPException:
        operation = None
    validators = _get_validators(operation, status)
    if not validators:
        assert not text
        return None
    assert media_type in validators
    if not media_type.endswith("json"):
        return text
    body = json.loads(text, parse_constant=_reject_constant)
    # The validator rejects a lone surrogate, which JSON can encode.
    printable = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    validators[media_type].validate(json.loads(printable))
    return body
