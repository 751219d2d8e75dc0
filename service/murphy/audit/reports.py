"""From the entries of one report back to its outcomes."""

from collections.abc import Sequence

from murphy.engine.definition import Definition
from murphy.engine.repository import Entry
from murphy.json_values import Json, parse_timestamp
from murphy.procedures.pooled_means import DeclaredSplitProcedure

KINDS = ("outcome", "added", "pooled", "late", "toxicity")
_DERIVED_FIELDS = ("position", "added", "was")
_REST_OF_MILLISECOND = 0.000999
_NO_USERS = {"count": 0, "sum": 0.0, "mode": "increment"}


def _reconstruct_outcome(entry: Entry, by_arm: bool) -> Json:
    left_out = {*_DERIVED_FIELDS, "assignment" if by_arm else "arm"}
    if "unit" in entry.data:
        left_out.add("assignment")
    outcome = {name: value for name, value in entry.data.items() if name not in left_out}
    if "at" in outcome:
        # The log cuts it to the millisecond, within which a window may have ended.
        outcome["at"] = parse_timestamp(outcome["at"]) + _REST_OF_MILLISECOND * (
            entry.kind == "late"
        )
    return outcome


def _list_empty_totals(definition: Definition, outcomes: list[Json]) -> list[Json]:
    """Empty totals leave no entry, but some reports must cover every arm."""
    covered = {(each.get("allocation"), each["arm"]) for each in outcomes if "arm" in each}
    fillers = []
    for version in {version for version, _ in covered}:
        if version is not None or isinstance(definition.procedure, DeclaredSplitProcedure):
            against = {} if version is None else {"allocation": version}
            absent = (arm for arm in definition.arms if (version, arm) not in covered)
            fillers += [{"arm": arm, **against, **_NO_USERS} for arm in absent]
    return fillers


def reconstruct_outcomes(definition: Definition, entries: Sequence[Entry]) -> list[Json]:
    """A report with the same effect. An outcome matched to an assignment acts as if it named it."""
    outcomes = []
    # Only an arm takes totals. Within a kind, the engine logs outcomes by arm after named ones.
    past_named: set[str] = set()
    for entry in entries:
        if entry.kind == "pooled" or entry.kind not in KINDS:
            continue
        data = entry.data
        if "position" not in data and ("count" in data or "assignment" not in data):
            past_named.add(entry.kind)
        outcomes.append(_reconstruct_outcome(entry, "position" in data or entry.kind in past_named))
    return outcomes + _list_empty_totals(definition, outcomes)
