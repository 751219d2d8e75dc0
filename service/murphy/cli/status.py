"""Formats a test's status. Fields that are hidden from the key are absent from the response."""

from collections.abc import Callable, Iterator
from math import floor
from typing import Any

from murphy.cli.terminal import print_lines, print_table
from murphy.json_values import Json


def _format_number(value: float | None, missing: str = "-") -> str:
    return missing if value is None else f"{value:.6g}"


def _format_interval(bounds: list[float | None] | None) -> str:
    return " to ".join(map(_format_number, bounds, ("-inf", "inf"), strict=True)) if bounds else "-"


def _format_progress(share: float) -> str:
    # Rounded down, so that 100% means that the stopping boundary is reached.
    return f"{floor(100 * share)}%"


def _format_verdict(decision: Json) -> str:
    return decision["verdict"] + (f" ({decision['arm']})" if decision["arm"] else "")


# Field name -> (column heading, formatter).
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "label": ("Label", str),
    "status": ("Status", str),
    "observations": ("Observations", "{:,}".format),
    "progress": ("Progress", _format_progress),
    "decision": ("Verdict", _format_verdict),
    "mean": ("Mean", _format_number),
    "interval": ("Interval", _format_interval),
    "lift": ("Lift", _format_number),
    "lift_interval": ("Lift's interval", _format_interval),
    "evaluated": ("Evaluated", str),
    "toxicities": ("Toxicities", str),
    "closed": ("Closed", str),
}


def print_items(id_heading: str, items: list[Json]) -> None:
    """Print tests, arms or moves as a table, without the columns that are None in every item."""
    fields = [name for name in _COLUMNS if any(item.get(name) is not None for item in items)]

    def format_cell(item: Json, name: str) -> str:
        return "-" if item.get(name) is None else _COLUMNS[name][1](item[name])

    rows = ([item["id"], *(format_cell(item, name) for name in fields)] for item in items)
    print_table([id_heading, *(_COLUMNS[name][0] for name in fields)], rows)


def format_status_lines(test: Json) -> Iterator[str]:
    if test.get("blinded") and "progress" not in test:
        yield f"{test['status']}: blinded"
    else:
        yield (
            f"{test['status']}: {test['observations']:,} observations, "
            f"{test['open_assignments']:,} open, progress {_format_progress(test['progress'])}"
        )
    yield from (f"Waiting: {wait['detail']}" for wait in test["waiting_for"])
    yield from (f"Warning: {warning['detail']}" for warning in test.get("warnings", []))
    if test.get("vouched"):
        yield f"Dropped assignments, vouched for as unbiased: {test['dropped']:,}"
    if arms := test.get("trial", {}).get("provisionally_closed"):
        yield f"Closed until their cohort is complete: {', '.join(arms)}"
    if decision := test["decision"]:
        yield f"Verdict: {_format_verdict(decision)}"
        if "summary" in decision:
            yield decision["summary"]
    if test.get("decision_supported") is False:
        yield "Warning: The corrected data no longer gives this verdict."


def print_test(test: Json) -> None:
    print_lines(f"{test['id']}: {test['summary']}", *format_status_lines(test))
    for id_heading, items in (("Move", test.get("moves")), ("Arm", test["arms"])):
        if items:
            print_lines()
            print_items(id_heading, items)
    if "interval_level" in test:
        print_lines("", f"Each arm's interval has {100 * test['interval_level']:.6g}% coverage.")
