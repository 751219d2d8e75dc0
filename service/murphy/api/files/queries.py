"""The query parameters of uploads and exports."""

from functools import cache
from zoneinfo import available_timezones

from marshmallow import ValidationError, validate

from murphy.api.files.datetime_parser import DATE_ORDERS
from murphy.api.files.number_parser import DECIMAL_MARKS
from murphy.api.schemas.fields import Choice, InputSchema, Text

_get_time_zones = cache(available_timezones)


def _check_time_zone(name: str) -> None:
    # ZoneInfo would try to import each component of an unknown name, recursively.
    if name not in _get_time_zones():
        raise ValidationError("Give a time zone such as UTC or Europe/Paris.")


class UploadQuery(InputSchema):
    mode = Choice("CSV only: the `mode` of all totals.", ["increment", "cumulative"])
    decimal = Choice(
        "CSV only: the decimal mark, if the file does not show it.", list(DECIMAL_MARKS)
    )
    dates = Choice(
        "CSV only: how to read 01/02/2027, if the file does not show it.", list(DATE_ORDERS)
    )
    timezone = Text("CSV only: the IANA zone of times that name none.", validate=_check_time_zone)
    ignore = Text(
        "CSV only: the headings of columns to skip, separated by commas.",
        validate=validate.Length(max=500),
    )


class ExportQuery(InputSchema):
    format = Choice("CSV, or JSON Lines.", ["csv", "jsonl"], load_default="csv")
