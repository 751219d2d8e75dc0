"""The bodies of the OpenFeature Remote Evaluation Protocol."""

from marshmallow import EXCLUDE, Schema, fields

from murphy.api.schemas import output
from murphy.api.schemas.fields import Name, Nested
from murphy.store.flags import MAX_FLAGS

_CACHE_HINT = "Ignored, since every evaluation reads the current state."


class _LenientSchema(Schema):
    error_messages = {"type": "Give a JSON object."}

    class Meta:
        unknown = EXCLUDE


class FlagContext(_LenientSchema):
    """Other attributes are ignored."""

    unit = Name("The unit.", data_key="targetingKey", required=True)


class BulkFlagContext(FlagContext):
    # Any JSON value is valid, because an application may have its own attribute of this name.
    flags = output.Raw(
        f"An array of up to {MAX_FLAGS} ids selects those tests, if it is empty or names one that "
        "the key can see. Any other value is ignored. By default, all but the archived.",
        required=False,
        nullable=True,
    )


class FlagRequest(_LenientSchema):
    context = Nested(FlagContext, required=True)


class BulkFlagRequest(_LenientSchema):
    context = Nested(BulkFlagContext, required=True)


class FlagQuery(_LenientSchema):
    """Unknown parameters are ignored."""


class BulkFlagQuery(FlagQuery):
    flagConfigEtag = fields.String(metadata={"description": _CACHE_HINT})
    flagConfigLastModified = fields.String(metadata={"description": _CACHE_HINT})


class FlagMetadata(Schema):
    status = output.Enum("running", "paused", "stopped")
    assignment = output.String("Present when the reason is `SPLIT`.", required=False)


class FlagValue(Schema):
    key = output.String("The test's id.")
    value = output.Raw("The arm's payload, or else its id.")
    variant = output.String("The arm's id.")
    reason = output.Enum("SPLIT", "STATIC", "DISABLED", "UNKNOWN")
    metadata = output.Nested(FlagMetadata)


class FlagValues(Schema):
    flags = output.NestedList(FlagValue)


class FlagFailure(Schema):
    key = output.String("Absent from a bulk evaluation.", required=False)
    errorCode = output.Enum(
        "PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND", "GENERAL"
    )
    errorDetails = output.String()
