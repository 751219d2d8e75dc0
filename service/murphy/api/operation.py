"""One declaration for each operation, which routes it, validates it and documents it."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flask import Response, jsonify, request
from marshmallow import Schema, ValidationError, fields

from murphy.api.access import ANONYMOUS, Caller, Role, check_access, get_allowed_roles
from murphy.api.authentication import Authenticator
from murphy.api.blinding import RUNNER_SCHEMAS, get_blinded_schema, redact_conflicts
from murphy.api.bodies import read_body, spool_body
from murphy.api.errors import convert_schema_error
from murphy.api.idempotency import read_idempotency_key, resolve_idempotency
from murphy.api.json_parser import parse_json
from murphy.api.problems import ParameterError
from murphy.api.schemas.fields import Name, TestId
from murphy.engine.commands import Idempotency
from murphy.errors import NotFoundError
from murphy.jobs.process_pool import ProcessPool
from murphy.json_values import Json
from murphy.store.lock_waiters import LockWaitLimiter
from murphy.store.store import Store

PATH_PARAMETERS = dict.fromkeys(["assignment", "unit", "webhook_id", "key", "key_name"], Name())
PATH_PARAMETERS["test_id"] = TestId()

# Parsed JSON is many times the size of its text, so few large bodies are processed concurrently.
_LARGE_BODY_BYTES = 32 * 2**10
_large_body_limiter = LockWaitLimiter(3, "Too many large requests are waiting. Retry shortly.")
# Authorization expires, as a key may be revoked or its test replaced while a slow body arrives.
_AUTHORIZATION_TTL_SECONDS = 0.1


class Services(NamedTuple):
    store: Store
    authenticator: Authenticator
    # For analyses and simulations. It starts no process until it is used.
    background_pool: ProcessPool


class RequestContext(NamedTuple):
    """A validated request."""

    services: Services
    caller: Caller
    body: Any
    query: Json
    idempotency: Idempotency | None

    @property
    def store(self) -> Store:
        return self.services.store

    @property
    def granted_tests(self) -> dict[str, bool] | None:
        """The tests that the key is limited to, if it is, and whether each is archived."""
        caller = self.caller
        return None if caller.all_tests else self.store.keys.list_granted_tests(caller.name)

    @property
    def origin(self) -> Json:
        """The fields that every command records of its request."""
        caller = self.caller
        return {"by": caller.name, "idempotency": self.idempotency, "is_blinded": caller.is_blinded}


type View = Callable[..., Json | Response]


class Upload(NamedTuple):
    """Another media type that an operation accepts. The view's `context.body` is a binary file."""

    view: View
    query: Schema
    example: str


@dataclass
class Operation:
    """The view's name is the operation's id, and its docstring the summary and description."""

    method: str
    path: str
    view: View
    tag: str
    # By status: the schema and an example of the JSON body, or None if there is no JSON body.
    responses: Mapping[int, tuple[type[Schema], Json] | None]
    # If set, a 200 is a file: an example for each of its media types.
    downloads: Mapping[str, str] = field(default_factory=dict)
    uploads: dict[str, Upload] = field(default_factory=dict)
    # Request headers that the view reads, with their descriptions.
    headers: Mapping[str, str] = field(default_factory=dict)
    body: fields.Field[Any] | None = None
    body_optional: bool = False
    examples: Mapping[str, Any] = field(default_factory=dict)
    query: Schema | None = None
    errors: tuple[int, ...] = ()
    public: bool = False
    # The minimum role. The default is the strictest, so that a new route is not open by accident.
    role: Role = "admin"
    # If set, the view takes only the body, and runs in a child process with this timeout.
    background_seconds: float | None = None

    @property
    def name(self) -> str:
        return self.view.__name__

    @property
    def roles(self) -> tuple[Role, ...]:
        return get_allowed_roles(self.role, self.method)

    def handle_request(self, services: Services, **path: str) -> Response:
        caller, authorized_at = self._authorize_caller(services, path), time.monotonic()

        def dispatch_request(view: View, body: Any, query: Json, content: Any) -> Response:
            is_fresh = time.monotonic() - authorized_at < _AUTHORIZATION_TTL_SECONDS
            current_caller = caller if is_fresh else self._authorize_caller(services, path)
            test_id = path.get("test_id")
            idempotency = resolve_idempotency(services.store, current_caller, test_id, content)
            context = RequestContext(services, current_caller, body, query, idempotency)
            return self._call_view(view, context, path)

        if upload := self.uploads.get(request.mimetype):
            query = self._load_query(upload.query)
            with spool_body(request) as (file, digest):
                content = [digest, query, request.mimetype_params.get("charset", "utf-8").lower()]
                return dispatch_request(upload.view, file, query, content)
        raw = read_body(request) if self.body else b""
        if self.background_seconds:
            self._load_query(self.query)
            read_idempotency_key()
            text = services.background_pool.run_job(
                _run_background_view, self.view, raw, timeout=self.background_seconds
            )
            return Response(text, mimetype="application/json")
        is_large = len(raw) > _LARGE_BODY_BYTES
        with _large_body_limiter.acquire_slot(path.get("test_id")) if is_large else nullcontext():
            body = self.body.deserialize(parse_json(raw)) if self.body else None
            return dispatch_request(self.view, body, self._load_query(self.query), body)

    def _authorize_caller(self, services: Services, path: Mapping[str, str]) -> Caller:
        if self.public:
            return ANONYMOUS
        malformed = [name for name in path if not _is_valid_path_parameter(name, path[name])]
        # OFREP calls a test's id a flag's key.
        test_id = None if malformed else path.get("test_id", path.get("key"))
        caller = services.authenticator.authenticate_request(request, services.store, test_id)
        if malformed:
            raise NotFoundError(f"No {malformed[0].partition('_')[0]} has such an id.")
        check_access(caller, self.roles, has_test_id=test_id is not None)
        return caller

    def _call_view(self, view: View, context: RequestContext, path: Mapping[str, str]) -> Response:
        if context.caller.is_blinded:
            schema = get_blinded_schema(self.name, context.query)
            with redact_conflicts():
                return jsonify(schema.dump(view(context, **path)))
        response = view(context, **path)
        if context.caller.role == "runner" and self.name in RUNNER_SCHEMAS:
            response = RUNNER_SCHEMAS[self.name].dump(response)
        return jsonify(response) if isinstance(response, dict) else response

    def _load_query(self, schema: Schema | None) -> Json:
        if schema is None:
            if request.query_string and not self.public:
                raise ParameterError(dict.fromkeys(request.args, "This route takes no query."))
            return {}
        if repeated := [name for name, values in request.args.lists() if len(values) > 1]:
            raise ParameterError(dict.fromkeys(repeated, "Give this parameter once."))
        try:
            return schema.load(request.args.to_dict())
        except ValidationError as error:
            raise ParameterError(error.messages) from None


def _is_valid_path_parameter(parameter: str, value: str) -> bool:
    try:
        PATH_PARAMETERS[parameter].deserialize(value)
    except ValidationError:
        return False
    return True


_BODY_FIELDS_BY_VIEW: dict[View, fields.Field[Any] | None] = {}


def _run_background_view(view: View, raw: bytes) -> bytes:
    """Runs in a child process, as validating and encoding large bodies would stall live tests."""
    field = _BODY_FIELDS_BY_VIEW[view]
    try:
        body = field and field.deserialize(parse_json(raw))
    except ValidationError as error:
        raise convert_schema_error(error) from None
    return json.dumps(view(body), allow_nan=False, separators=(",", ":")).encode()


@dataclass
class Routes:
    """A group of operations under one tag."""

    tag: str
    description: str
    operation_class: type[Operation] = Operation
    operations: list[Operation] = field(default_factory=list)

    def add_operation(self, method: str, path: str, **options: Any) -> Callable[[View], View]:
        def register_view(view: View) -> View:
            self.operations.append(self.operation_class(method, path, view, self.tag, **options))
            _BODY_FIELDS_BY_VIEW[view] = options.get("body")
            return view

        return register_view

    def add_upload(
        self, json_view: View, media_type: str, query: Schema, example: str
    ) -> Callable[[View], View]:
        """Make the operation of `json_view` accept a file of `media_type` as well as JSON."""
        (operation,) = (candidate for candidate in self.operations if candidate.view is json_view)

        def register_view(view: View) -> View:
            operation.uploads[media_type] = Upload(view, query, example)
            return view

        return register_view
