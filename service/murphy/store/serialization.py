"""Serializing the engine's objects to rows, and back.

Named arrays are packed as a JSON line of names, dtypes and shapes, then the data in order. Every
write packs and unpacks a state, which with .npz or safetensors would take a tenth of its time.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from murphy.engine.definition import Definition
from murphy.engine.hash_chain import compute_entry_hash, encode_each
from murphy.engine.policies.allocation import AllocationState
from murphy.engine.policies.cohort.patient_registry import TrialState
from murphy.engine.policies.cohort.withdrawals import WithdrawalState
from murphy.engine.policies.lateness import LatenessState
from murphy.engine.policies.partial_revisions import TotalsHold, UnitRevisionHold
from murphy.engine.policies.periods import PeriodState
from murphy.engine.policies.restore import RestoreHold
from murphy.engine.policies.review import ReviewState
from murphy.engine.policies.sample_ratio import SampleRatioState
from murphy.engine.policies.search import SearchState
from murphy.engine.repository import Allocation, Assignment, Entry, Receipt
from murphy.engine.state import LiveTest, State
from murphy.json_values import encode_json
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats
from murphy.store.tables import tests

# A row without its `test` column, in the table's column order, with JSON already encoded.
type RowValues = Sequence[Any]
# A row of `tests`, with its columns as attributes.
type TestRow = Any
type _Layout = tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]


def _map_names(same: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in same.split()} | renamed


# The storage format: each field's stored name, which never changes, and its name in the code.
_STORED_NAMES: dict[type, dict[str, str]] = {
    State: _map_names(
        "updated_at status archived progress decision log_length log_hash last_position prefix_end "
        "pooled_until first_open expiry_at held_until ready_at is_revised vouched warned_of_losses "
        "voided defaulted dropped late unassigned held_positions",
        rule_version="upgraded_version",
        unjudged="needs_evaluation",
        bare_values="unassigned_values",
    ),
    AllocationState: _map_names("published"),
    SampleRatioState: _map_names("mismatch", mismatch_acknowledged="is_acknowledged"),
    ReviewState: _map_names(
        "",
        lease_binds="is_lease_binding",
        review_at="due_at",
        review_lease="lease",
        review_binds="is_result_binding",
        review_failure="failure",
        review_failures="failure_count",
    ),
    PeriodState: _map_names(
        "period",
        period_size="size",
        closed_size="closed_size",
        round_batches="batches",
        round_recent_arms="recent_arms",
        round_last_arm="last_arm",
        round_last_at="last_at",
        period_unmatched="is_unmatched",
    ),
    SearchState: _map_names("", searches="settled_count"),
    TotalsHold: _map_names("totals_counts corrected_positions", totals_hold_ends_at="ends_at"),
    UnitRevisionHold: _map_names(
        "revised_counts",
        revised_counts_expire_at="counts_expire_at",
        revision_hold_ends_at="ends_at",
    ),
    LatenessState: _map_names(
        "on_time prefix_on_time late_exposure",
        late_units="late",
        lateness_warning="warning",
        lateness_acknowledged="is_acknowledged",
        lateness_suspicion_acknowledged="is_suspicion_acknowledged",
    ),
    RestoreHold: _map_names("", restore_hold_ends_at="ends_at"),
    TrialState: _map_names(
        "patients cohorts imported_cohorts deviations closed_by_hand overdoses "
        "provisional_overdoses certified",
        voided_patients="voided",
    ),
    WithdrawalState: _map_names(
        "deferred_reason",
        closed_by_withdrawal="closed_arms",
        withdrawals_acknowledged="is_acknowledged",
    ),
}
_PROCEDURE_PREFIX = "memory."
_VERSION_1_ROWS = 12  # of "observed", which had no row for `unmeasured`
_REPORTED = "reported."
# The other fields are in the JSON of `counters`.
_COLUMNS = [name for names in _STORED_NAMES.values() for name in names if name in tests.c]
# The last three are denormalized, so that listing and expiry need not deserialize the state.
STATE_COLUMNS = [*_COLUMNS, "counters", "arrays", "due_at", "observations", "open_assignments"]


@lru_cache(256)
def _encode_header(layout: _Layout) -> bytes:
    return json.dumps([(name, dtype.str, shape) for name, dtype, shape in layout]).encode() + b"\n"


@lru_cache(256)
def _decode_header(header: bytes) -> _Layout:
    return tuple((name, np.dtype(dtype), tuple(shape)) for name, dtype, shape in json.loads(header))


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    header = _encode_header(tuple((name, each.dtype, each.shape) for name, each in arrays.items()))
    return b"".join([header, *(each.tobytes() for each in arrays.values())])


def unpack_arrays(packed: bytes) -> dict[str, NDArray[Any]]:
    start, arrays = packed.index(b"\n") + 1, {}
    for name, dtype, shape in _decode_header(packed[:start]):
        arrays[name] = np.ndarray(shape, dtype, packed, start).copy()
        start += dtype.itemsize * prod(shape)
    return arrays


def serialize_state(test: LiveTest) -> dict[str, Any]:
    state = test.state
    seen, prefix, *pending = state.observed
    arrays = {"observed": np.array([*seen, *prefix, *pending]), "lapsed": state.has_expired}
    arrays |= {_PROCEDURE_PREFIX + name: each for name, each in state.procedure.items()}
    values = {
        stored: getattr(part, name)
        for part in (state, *state.parts.values())
        for stored, name in _STORED_NAMES[type(part)].items()
    }
    return {name: values.pop(name, None) for name in _COLUMNS} | {
        "counters": encode_json(values),
        "arrays": pack_arrays(arrays),
        "due_at": state.due_at,
        "observations": state.observations,
        "open_assignments": test.open_count,
    }


def deserialize_state(definition: Definition, row: TestRow) -> LiveTest:
    values = json.loads(row.counters) | {name: getattr(row, name) for name in _COLUMNS}

    def select_fields(kind: type) -> dict[str, Any]:
        return {name: values[key] for key, name in _STORED_NAMES[kind].items() if key in values}

    definition, arrays = (
        definition.get_version(values.get("rule_version")),
        unpack_arrays(row.arrays),
    )
    observed, has_expired = arrays.pop("observed"), arrays.pop("lapsed")
    if len(observed) == _VERSION_1_ROWS:
        observed = np.concatenate([observed, np.zeros_like(observed[:1])])
    state = State(
        Observations(
            SufficientStats(*observed[:4]), SufficientStats(*observed[4:8]), *observed[8:]
        ),
        {name.removeprefix(_PROCEDURE_PREFIX): each for name, each in arrays.items()},
        has_expired,
        {kind: kind(**select_fields(kind)) for kind in definition.policies.parts},
        **select_fields(State),
    )
    return LiveTest(definition, state)


def serialize_assignments(assignments: Iterable[Assignment]) -> list[RowValues]:
    return [
        (a.position, a.arm, a.assigned_at, a.unit, a.allocation, a.state, *a.stats)
        for a in assignments
    ]


def is_open_assignment(assignment: RowValues) -> bool:
    return bool(assignment[5] == "open")


def deserialize_assignment(row: RowValues) -> Assignment:
    position, arm, assigned_at, unit, allocation, state, *values = row
    stats = SufficientStats._make(values)
    return Assignment(position, arm, assigned_at, unit, allocation, state, stats)


def serialize_allocation(allocation: Allocation) -> bytes:
    return pack_arrays({**allocation.parameters, _REPORTED: np.array(allocation.reported)})


def deserialize_allocation(version: int, arrays: bytes) -> Allocation:
    parameters = unpack_arrays(arrays)
    return Allocation(version, parameters, SufficientStats(*parameters.pop(_REPORTED)))


def serialize_receipts(receipts: dict[str, Receipt]) -> list[RowValues]:
    return [
        (key, fingerprint, None if response is None else encode_json(response))
        for key, (fingerprint, response) in receipts.items()
    ]


def serialize_log_entries(entries: list[Entry], previous_hash: str) -> list[RowValues]:
    """The last value of each row is its hash."""
    rows: list[RowValues] = []
    for entry, text in zip(entries, encode_each([each.data for each in entries]), strict=True):
        seq, at, by, kind, _, transaction, request = entry
        previous_hash = compute_entry_hash(previous_hash, entry, text)
        rows.append((seq, at, by, kind, text, transaction, request, previous_hash))
    return rows
