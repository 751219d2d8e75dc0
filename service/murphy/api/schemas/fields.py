"""Request fields with strict JSON types, and error messages that give the fix."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from marshmallow import Schema, ValidationError, fields, missing, validate, validates_schema

from murphy.api import limits
from murphy.api.errors import MAX_ERRORS, suggest_name

fields.Field.default_error_messages |= {
    "required": "This field is required.",
    "null": "Give a value, not null.",
}
# JSON can encode a lone surrogate, which no database stores.
_find_surrogate = re.compile("[\ud800-\udfff]").search


class InputSchema(Schema):
    error_messages = {"type": "Give a JSON object."}

    def handle_error(self, error: ValidationError, data: Any, **_: Any) -> None:
        """Sort the unknown fields, and suggest the closest known name for each."""
        if not isinstance(data, Mapping) or not isinstance(error.messages, dict):
            return
        known = self.load_fields
        unknown = sorted(data.keys() - known.keys(), key=str)
        # marshmallow adds them in a set's order, which depends on the hash seed.
        for name in unknown:
            error.messages.pop(name, None)
        for name in unknown[:MAX_ERRORS]:
            error.messages[name] = [f"Unknown field. {suggest_name(name[:50].lower(), known)}"]


class FlatInputSchema(InputSchema):
    """A flat object without defaults that a request may contain thousands of.

    `Schema.load` costs several times as much as the fields, so it runs only to report errors.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._required = {name for name, field in self.load_fields.items() if field.required}

    def check_field_names(self, raw_data: Mapping[str, Any]) -> None:
        """Override to validate the combination of fields. Subclasses have no other hooks."""

    @validates_schema(pass_original=True, skip_on_field_errors=False)
    def _run_field_name_check(self, _data: Any, raw_data: Any, **_: Any) -> None:
        self.check_field_names(raw_data)

    def load(self, data: Any, **options: Any) -> Any:
        known = self.load_fields
        if isinstance(data, dict) and self._required <= data.keys() <= known.keys():
            try:
                self.check_field_names(data)
                return {name: known[name].deserialize(data[name]) for name in known if name in data}
            except ValidationError:
                pass
        return super().load(data, **options)


class _FastField(fields.Field[Any]):
    """Validates a non-null value without the overhead of `Field.deserialize`."""

    def deserialize(self, value: Any, attr: Any = None, data: Any = None, **options: Any) -> Any:
        if value is None or value is missing:
            return super().deserialize(value, attr, data, **options)
        loaded = self._deserialize(value, attr, data)
        for validator in self.validators:
            validator(loaded)
        return loaded


def _add_description(doc: str | None, options: dict[str, Any]) -> dict[str, Any]:
    return options | {"metadata": {"description": doc}} if doc else options


class _Documented(fields.Field[Any]):
    def __init__(self, doc: str | None = None, **options: Any) -> None:
        super().__init__(**_add_description(doc, options))


def _build_range_validator(low: float, high: float, above: bool) -> validate.Range:
    start = f"above {low:g}, up" if above else f"from {low:g}"
    end = f"{high:,}" if high < 1e7 else f"{high:g}"
    error = f"Give a number {start} to {end}."
    return validate.Range(low, high, min_inclusive=not above, error=error)


class Bool(_Documented, fields.Boolean):
    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> bool:
        if not isinstance(value, bool):
            raise ValidationError("Give true or false.")
        return value


class Number(fields.Float):
    default_error_messages = {
        "invalid": "Give a number, without quotes.",
        "special": "Give a finite number.",
        "too_large": "Give a finite number.",
    }

    def __init__(
        self,
        doc: str | None = None,
        low: float = -limits.MAGNITUDE,
        high: float = limits.MAGNITUDE,
        *,
        above: bool = False,
        **options: Any,
    ) -> None:
        options.setdefault("validate", _build_range_validator(low, high, above))
        super().__init__(**_add_description(doc, options))

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid")
        # Adding zero turns −0.0 into 0.0, as the databases would.
        return super()._deserialize(value, attr, data, **options) + 0.0


class OutcomeValue(_FastField, Number):
    """An outcome's value: a number, or true and false for 1 and 0."""

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> float:
        if isinstance(value, bool):
            return float(value)
        return super()._deserialize(value, attr, data, **options)


class Int(fields.Integer):
    default_error_messages = {"invalid": "Give a whole number."}

    def __init__(
        self, doc: str | None = None, low: int = 0, high: int = limits.COUNT, **options: Any
    ) -> None:
        options["validate"] = _build_range_validator(low, high, above=False)
        super().__init__(strict=True, **_add_description(doc, options))

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> int:
        # R and JavaScript may write 1000 as 1e3.
        integer = int(value) if isinstance(value, float) and value.is_integer() else value
        return super()._deserialize(integer, attr, data, **options)


class Text(fields.String):
    default_error_messages = {"invalid": "Give a string, in quotes."}

    def __init__(self, doc: str | None = None, **options: Any) -> None:
        options.setdefault("validate", validate.Length(max=limits.TEXT_LENGTH))
        super().__init__(**_add_description(doc, options))


class Name(_FastField, Text):
    """Text that identifies something, and so is stored in a column of its own."""

    PATTERN = rf"^[^\x00-\x1f]{{1,{limits.NAME_LENGTH}}}$"
    ERROR_MESSAGE = f"Give 1 to {limits.NAME_LENGTH} characters, none of them a control character."

    def __init__(self, doc: str | None = None, **options: Any) -> None:
        super().__init__(doc, validate=None, **options)
        self.metadata = {**self.metadata, "pattern": self.PATTERN}
        self._match_pattern = re.compile(self.PATTERN).fullmatch

    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> str:
        if not isinstance(value, str):
            raise self.make_error("invalid")
        if not self._match_pattern(value) or (not value.isascii() and _find_surrogate(value)):
            raise ValidationError(self.ERROR_MESSAGE)
        return value


class TestId(Name):
    PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"
    ERROR_MESSAGE = (
        "Give 1 to 128 letters, digits, dots, hyphens or underscores, a letter or digit first."
    )


class Choice(Text):
    def __init__(self, doc: str | None, choices: Sequence[str], **options: Any) -> None:
        validator = validate.OneOf(choices, error="Use one of: {choices}.")
        super().__init__(doc, validate=validator, **options)


class Timestamp(_Documented, fields.AwareDateTime):
    """Loads as seconds since 1970."""

    _ERROR_MESSAGE = "Give a time with its zone, such as 2027-01-02T10:00:00Z."
    default_error_messages = {"invalid": _ERROR_MESSAGE, "invalid_awareness": _ERROR_MESSAGE}

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> Any:
        parsed = super()._deserialize(value, attr, data, **options)
        if not datetime(1970, 1, 1, tzinfo=UTC) <= parsed < datetime(9999, 1, 1, tzinfo=UTC):
            raise ValidationError("Give a time from 1970 to 9998.")
        return parsed.timestamp()


class Array(fields.List[Any]):
    """A list whose length is checked before its items, and that stops at the first few errors."""

    def __init__(
        self,
        inner: fields.Field[Any],
        doc: str | None,
        min_length: int,
        max_length: int,
        **options: Any,
    ) -> None:
        error = f"Give {min_length} to {max_length:,} items."
        self._validate_length = validate.Length(min_length, max_length, error=error)
        super().__init__(inner, validate=self._validate_length, **_add_description(doc, options))

    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValidationError("Give a JSON array.")
        items, errors = [], {}
        for index, item in enumerate(self._validate_length(value)):
            try:
                items.append(self.inner.deserialize(item))
            except ValidationError as error:
                errors[index] = error.messages
                if len(errors) == MAX_ERRORS:
                    break
        if errors:
            raise ValidationError(errors)
        return items


class AnyOf(_FastField):
    """One of several variants. `select_variant` returns the key of the variant for a value."""

    def __init__(
        self,
        variants: Mapping[Any, fields.Field[Any]],
        select_variant: Callable[[Any], Any],
        doc: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**_add_description(doc, options))
        self.variants = variants
        self._select_variant = select_variant

    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> Any:
        return self.variants[self._select_variant(value)].deserialize(value)


class Nested(_FastField, fields.Nested):
    def __init__(self, schema: type[Schema], doc: str | None = None, **options: Any) -> None:
        super().__init__(schema, **_add_description(doc, options))


def build_delta_field() -> Number:
    hint = "Give the error probability, above 0 and below 0.5: 0.05 for 95% confidence."
    return Number(
        "The maximum probability of a wrong result.",
        validate=validate.Range(1e-100, 0.5, max_inclusive=False, error=hint),
        load_default=0.05,
    )
