"""The OpenAPI document, generated from the operations and their schemas."""

import inspect
import io
import json
import re
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import fields
from ruamel.yaml import YAML

from murphy.api.blinding import BLINDED_SCHEMAS, RUNNER_SCHEMAS
from murphy.api.idempotency import IDEMPOTENCY_KEY
from murphy.api.operation import PATH_PARAMETERS, Operation
from murphy.api.problems import MEDIA_TYPE, build_problem_parts
from murphy.api.routes import GROUPS, examples
from murphy.api.schemas.fields import AnyOf, InputSchema, OutcomeValue
from murphy.api.schemas.responses import Problem
from murphy.json_values import Json

_PATH_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
_STRING = {"type": "string"}
_ERROR_DESCRIPTIONS = {
    401: "The key is missing, wrong or revoked.",
    403: "The key's role or tests do not allow this, or the test is blinded.",
    404: "There is no such test, assignment or unit.",
    409: "The request contradicts what is stored. Nothing changed.",
    413: "The body is too large.",
    422: "The request is not valid. Nothing changed.",
    503: "The service is busy or its database is down. Retry after `Retry-After` seconds.",
}


def _describe_custom_field(converter: Any, field: fields.Field[Any], ret: Json, **_: Any) -> Json:
    if isinstance(field, AnyOf):
        variants = [converter.field2property(variant) for variant in field.variants.values()]
        ret.pop("type", None)
        return {"anyOf": variants + [{"type": "null"}] * field.allow_none}
    if isinstance(field, OutcomeValue):
        return {"type": ["number", "boolean"]}
    return {}


class _SchemaPlugin(MarshmallowPlugin):
    def schema_helper(self, name: str, definition: Json, **options: Any) -> Json:  # type: ignore[override]
        definition = super().schema_helper(name, definition, **options)  # type: ignore[no-untyped-call]
        schema = options["schema"]
        # Only its own docstring: an inherited one would be marshmallow's.
        if doc := (schema if isinstance(schema, type) else type(schema)).__doc__:
            definition["description"] = inspect.cleandoc(doc)
        if not isinstance(schema, InputSchema):
            # Responses may gain fields.
            definition.pop("additionalProperties", None)
        return definition


def _build_content(media_type: str, schema: Any, **options: Any) -> Json:
    return {"content": {media_type: {"schema": schema, **options}}}


def _describe_problem_response(status: int) -> Json:
    example, _ = build_problem_parts(status, _ERROR_DESCRIPTIONS[status])
    return {
        "description": _ERROR_DESCRIPTIONS[status],
        **_build_content(MEDIA_TYPE, Problem, example=example),
    }


def _add_runner_schema(operation: Operation, responses: dict[int, Any], converter: Any) -> None:
    reduced = (BLINDED_SCHEMAS | RUNNER_SCHEMAS).get(operation.name)
    full, _ = operation.responses.get(200) or (None, None)
    if reduced and full and type(reduced) is not full:
        variants = [converter.resolve_nested_schema(variant) for variant in (full, type(reduced))]
        responses[200]["content"]["application/json"]["schema"] = {"anyOf": variants}
        responses[200]["description"] += ". The second schema is the blinded one, for a runner."


def _describe_responses(operation: Operation, errors: set[int]) -> dict[int, Any]:
    responses: dict[int, Any] = {status: f"Problem{status}" for status in errors}
    for status, json_body in operation.responses.items():
        responses[status] = {"description": HTTPStatus(status).phrase}
        if json_body:
            schema, example = json_body
            responses[status] |= _build_content("application/json", schema, example=example)
        if status in errors:
            # A route with its own error schema can still reject a request before its view runs.
            responses[status]["content"] |= _describe_problem_response(status)["content"]
    if operation.downloads:
        responses[200]["content"] = {
            media_type: {"schema": _STRING, "example": example}
            for media_type, example in operation.downloads.items()
        }
    return dict(sorted(responses.items()))


def _describe_operation(operation: Operation, converter: Any) -> Json:
    summary, _, description = (inspect.getdoc(operation.view) or "").partition("\n\n")
    path_parameters = _PATH_PARAMETER.findall(operation.path)
    parameters: list[Json] = []
    for name in path_parameters:
        schema, example = converter.field2property(PATH_PARAMETERS[name]), examples.PATH[name]
        parameters.append({"in": "path", "name": name, "schema": schema, "example": example})
    if operation.query:
        parameters.append({"in": "query", "schema": operation.query})
    for upload in operation.uploads.values():
        parameters.append({"in": "query", "schema": upload.query})
        description += f" {inspect.getdoc(upload.view)}"
    for name, doc in operation.headers.items():
        parameters.append({"in": "header", "name": name, "schema": _STRING, "description": doc})
    if not operation.public:
        description = f"{description} Roles: {', '.join(operation.roles)}.".lstrip()
    errors = {503, *operation.errors}
    errors |= set() if operation.public else {401, 403, 422}
    # Any test may have been created by a newer release, which is a 409.
    errors |= {404, 409} if path_parameters else set()
    definition: Json = {
        "operationId": operation.name,
        "tags": [operation.tag],
        "summary": summary.removesuffix("."),
        **({"description": description.replace("\n", " ")} if description else {}),
        **({"security": []} if operation.public else {"x-roles": list(operation.roles)}),
        "parameters": parameters,
    }
    if operation.body:
        errors.add(413)
        schema = converter.field2property(IDEMPOTENCY_KEY)
        parameters.append({"in": "header", "name": "Idempotency-Key", "schema": schema})
        definition["requestBody"] = {
            "required": not operation.body_optional,
            **_build_content(
                "application/json",
                converter.field2property(operation.body),
                examples={name: {"value": value} for name, value in operation.examples.items()},
            ),
        }
        for media_type, upload in operation.uploads.items():
            media = {"schema": _STRING, "example": upload.example}
            definition["requestBody"]["content"][media_type] = media
    definition["responses"] = _describe_responses(operation, errors)
    _add_runner_schema(operation, definition["responses"], converter)
    return definition


@cache
def build_openapi_document() -> Json:
    plugin = _SchemaPlugin()
    spec = APISpec(
        "Murphy",
        version("murphy-service"),
        "3.1.0",
        [plugin],
        info={
            "description": "Live sequential tests: which arm next, and when to stop.",
            "license": {"name": "MIT", "identifier": "MIT"},
        },
        servers=[{"url": "/"}],
        security=[{"key": []}],
    )
    converter: Any = plugin.converter
    converter.add_attribute_function(_describe_custom_field)
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for status in _ERROR_DESCRIPTIONS:
        spec.components.response(f"Problem{status}", _describe_problem_response(status))
    for group in GROUPS:
        spec.tag({"name": group.tag, "description": group.description})
        for operation in group.operations:
            path = _PATH_PARAMETER.sub(r"{\1}", operation.path)
            definition = _describe_operation(operation, converter)
            spec.path(path, operations={operation.method.lower(): definition})
    # A JSON round trip copies shared objects, which YAML would write as aliases.
    return json.loads(json.dumps(spec.to_dict()))


@cache
def render_openapi_yaml() -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = yaml.representer.sort_base_mapping_type_on_output = False
    # Write scalars such as "yes" and 1.0e-06 so that YAML 1.1 and 1.2 parsers read the same values.
    yaml.version, yaml.width = (1, 1), 100
    yaml.dump(build_openapi_document(), stream)
    return re.sub(r"\A%YAML 1.1\n---\n| +$", "", stream.getvalue(), flags=re.MULTILINE)
