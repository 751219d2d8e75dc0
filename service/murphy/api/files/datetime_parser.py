"""Parses dates and times in the formats that spreadsheets write."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from marshmallow import ValidationError

from murphy.api.files.errors import quote_cell

DATE_ORDERS = {"day_first": "%d %m", "month_first": "%m %d"}

_MAX_CELL_LENGTH = 80
_UNAMBIGUOUS_DATE_FORMATS = ["%Y %m %d"] + [
    f"{weekday}{day} {year}"
    for weekday in ("", "%a ", "%A ")
    for day in ("%d %b", "%d %B", "%b %d", "%B %d")
    for year in ("%Y", "%y")
]
_TIME_PATTERN = re.compile(
    r"[T\s](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?P<half>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)


@lru_cache(4096)
def _parse_dates(text: str) -> dict[str, date]:
    """The date for each order of day and month in which `text` is valid."""
    words = " ".join(re.split(r"[-/.,\s]+", text)).strip()
    for date_format in _UNAMBIGUOUS_DATE_FORMATS:
        with suppress(ValueError):
            return dict.fromkeys(DATE_ORDERS, datetime.strptime(words, date_format).date())
    candidates = {}
    for order, date_format in DATE_ORDERS.items():
        for year in ("%Y", "%y"):
            with suppress(ValueError):
                candidates[order] = datetime.strptime(words, f"{date_format} {year}").date()
    # Dates with dots put the day first.
    if "." in text and "day_first" in candidates:
        return {"day_first": candidates["day_first"]}
    return candidates


def _parse_time(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    zone = match["offset"] or ("Z" if match["utc"] else "")
    return time.fromisoformat(f"{hour:02}{match['rest']}{zone}")


def _parse_candidates(cell: str) -> dict[str, datetime]:
    if len(cell) > _MAX_CELL_LENGTH:
        return {}
    with suppress(ValueError):
        return dict.fromkeys(DATE_ORDERS, datetime.fromisoformat(cell))
    match = _TIME_PATTERN.search(cell)
    try:
        day_time = _parse_time(match) if match else time()
    except ValueError:
        return {}
    date_text = cell[: match.start()] if match else cell
    return {
        order: datetime.combine(day, day_time) for order, day in _parse_dates(date_text).items()
    }


class DateTimeParser:
    """Parses one file's times. Pass every cell to `detect_format` before calling `parse_cell`."""

    def __init__(self, order: str | None, zone: str | None) -> None:
        self._explicit_order = order
        self._zone = ZoneInfo(zone) if zone else None
        self._detected_orders: set[str] = set()

    def detect_format(self, cell: str) -> None:
        if len(candidates := _parse_candidates(cell)) == 1:
            self._detected_orders.update(candidates)

    def parse_cell(self, cell: str) -> datetime:
        parsed = self._resolve_date_order(cell)
        if parsed.tzinfo:
            return parsed
        if self._zone is None:
            raise ValidationError(
                f"{quote_cell(cell)} has no time zone. Add one to the query, such as "
                "timezone=UTC or timezone=Europe/Paris."
            )
        parsed = parsed.replace(tzinfo=self._zone)
        if parsed.utcoffset() != parsed.replace(fold=1).utcoffset():
            hint = "the clocks changed then. Add its offset from UTC."
            raise ValidationError(f"{quote_cell(cell)} is ambiguous: {hint}")
        return parsed

    def _resolve_date_order(self, cell: str) -> datetime:
        candidates = _parse_candidates(cell)
        if not candidates:
            raise ValidationError(f"{quote_cell(cell)} is not a time, such as 2027-01-02 10:00.")
        if self._explicit_order:
            if self._explicit_order not in candidates:
                raise ValidationError(f"{quote_cell(cell)} does not fit the query's `dates`.")
            return candidates[self._explicit_order]
        if len(values := set(candidates.values())) == 1:
            return values.pop()
        if len(self._detected_orders) == 1:
            return candidates[next(iter(self._detected_orders))]
        hint = "Add dates=day_first or dates=month_first to the query."
        raise ValidationError(f"{quote_cell(cell)} is ambiguous. {hint}")
