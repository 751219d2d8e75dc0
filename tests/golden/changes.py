"""Intended API changes since release 0.1.0, applied to its recorded steps. See README.md."""

from copy import deepcopy

_OFREP = "POST /ofrep/"


def apply_api_changes(step):
    """Returns a copy of `step` with today's expected result."""
    step = deepcopy(step)
    if step.get("request", "").startswith(_OFREP):
        _replace_default_reason(step["expected"])
    _remove_lifts(step["expected"])
    for status in _find_statuses(step["expected"]):
        # A `forecast` is not logged. It must still be an object, or null, as recorded.
        if status.get("forecast"):
            status["forecast"] = {}
        is_voided = status.get("decision") and status.get("voided")
        if is_voided or status.get("decision_supported") is not None:
            _remove_clamped_intervals(status)
    return step


def _find_statuses(expected):
    for result in expected if isinstance(expected, list) else [expected]:
        if isinstance(result, dict):
            candidates = (result.get("body"), result.get("status"))
            yield from (each for each in candidates if isinstance(each, dict))


def _remove_clamped_intervals(status):
    """Once the data is revised, an earlier conclusion no longer clamps a bound to the threshold."""
    threshold = status.get("question", {}).get("threshold")
    for owner in (status, *status.get("arms", [])):
        if threshold is not None and threshold in (owner.get("interval") or []):
            del owner["interval"]
            status.pop("interval", None)  # derived from the arms' intervals


def _remove_lifts(expected):
    """Intervals are no longer clamped to the verdict, nor estimates to those intervals."""
    if isinstance(expected, dict):
        expected.pop("lift", None)
        expected.pop("lift_interval", None)
        expected = list(expected.values())
    for item in expected if isinstance(expected, list) else ():
        _remove_lifts(item)


def _replace_default_reason(expected):
    for flag in expected["body"].get("flags", []):
        if flag["reason"] == "DEFAULT":
            flag["reason"] = "UNKNOWN"
            expected.pop("ETag", None)  # a hash of the body
