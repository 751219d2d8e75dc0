"""Named keys with roles."""

from flask import Response

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples
from murphy.api.routes.helpers import build_secret_response
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.keys import Key, KeyPage, KeyRequest, NewKey
from murphy.api.schemas.requests import PageQuery
from murphy.json_values import Json

routes = Routes("Keys", "Named keys, each with a role and perhaps limited to given tests.")

_REQUEST: Json = {"name": "site-1", "role": "runner", "tests": [examples.PATH["test_id"]]}
_EXAMPLE = _REQUEST | {"created_at": examples.TIMESTAMP, "created_by": "admin"}
_EXAMPLE |= {"revoked_at": None, "revoked_by": None, "owner": "admin", "suspension": None}


@routes.add_operation(
    "POST",
    "/v1/keys",
    body=Nested(KeyRequest),
    examples={"one_test": _REQUEST, "all_tests": {"name": "dashboard", "role": "analyst"}},
    responses={201: (NewKey, _EXAMPLE | {"secret": "murphy_…"})},
    errors=(404, 409),
)
def create_key(context: RequestContext) -> Response:
    """Create a key.

    Keep `secret`: only its hash is stored, so a retry cannot show it and is a 409.
    """
    name, role, tests = context.body["name"], context.body["role"], context.body.get("tests")
    return build_secret_response(
        context.store.keys.create_key(name, role, tests, context.caller.name)
    )


@routes.add_operation(
    "GET",
    "/v1/keys",
    query=PageQuery(),
    responses={200: (KeyPage, {"keys": [_EXAMPLE], "next_cursor": None})},
)
def list_keys(context: RequestContext) -> Json:
    """List keys, revoked ones too, oldest first."""
    return context.store.keys.list_keys(**context.query)


@routes.add_operation(
    "POST",
    "/v1/keys/<key_name>/revoke",
    responses={200: (Key, _EXAMPLE | {"revoked_at": examples.TIMESTAMP, "revoked_by": "admin"})},
)
def revoke_key(context: RequestContext, key_name: str) -> Json:
    """Revoke a key permanently.

    Every worker rejects it from its next request on. Its name cannot be reused. The keys and
    webhooks that it owns, directly or not, are suspended, except for the calling key and its own.
    """
    return context.store.keys.revoke_key(key_name, context.caller.name)


@routes.add_operation(
    "POST", "/v1/keys/<key_name>/confirm", responses={200: (Key, _EXAMPLE)}, errors=(409,)
)
def confirm_key(context: RequestContext, key_name: str) -> Json:
    """Confirm a key.

    This ends any suspension, and the calling key becomes its owner.
    """
    return context.store.keys.confirm_key(key_name, context.caller.name)
