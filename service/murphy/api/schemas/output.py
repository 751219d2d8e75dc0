"""Fields of response schemas. Unlike marshmallow's, they are required by default."""

from functools import partial
from typing import Any

from marshmallow import Schema, fields, validate


def _build_field(
    field_class: Any, doc: str | None = None, *args: Any, nullable: bool = False, **options: Any
) -> Any:
    options = {"required": True, "metadata": {"description": doc} if doc else {}} | options
    return field_class(*args, allow_none=nullable, **options)


def _build_container(field_class: Any, inner: Any, doc: str | None = None, **options: Any) -> Any:
    return _build_field(field_class, doc, inner, **options)


class NestedList(fields.List[Any]):
    def __init__(self, schema: type[Schema], doc: str | None = None) -> None:
        metadata = {"description": doc} if doc else {}
        super().__init__(fields.Nested(schema), required=True, metadata=metadata)


class Enum(fields.String):
    def __init__(self, *choices: str, **options: Any) -> None:
        super().__init__(required=True, validate=validate.OneOf(choices), **options)


Boolean = partial(_build_field, fields.Boolean)
DateTime = partial(_build_field, fields.DateTime)
Dict = partial(_build_field, fields.Dict)
Float = partial(_build_field, fields.Float)
Integer = partial(_build_field, fields.Integer)
Raw = partial(_build_field, fields.Raw)
String = partial(_build_field, fields.String)
List = partial(_build_container, fields.List)
Nested = partial(_build_container, fields.Nested)
