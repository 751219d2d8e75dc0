"""The part of a test's state that an export carries, and that a replay must reproduce."""

from murphy.engine.policies.cohort.patient_registry import TrialState
from murphy.engine.state import LiveTest
from murphy.json_values import Json

# These are names in the export format too.
_FIELDS = ("status", "archived", "progress", "decision", "voided", "defaulted", "dropped", "late")
_TRIAL_FIELDS = ("patients", "cohorts", "closed_by_hand", "overdoses", "certified")


def summarize_state(test: LiveTest) -> Json:
    state, seen = test.state, test.state.observed.seen
    columns = (seen.n.astype(int), seen.total, seen.m2, seen.m3, state.observed.open.astype(int))
    rows = zip(*(column[0].tolist() for column in columns), strict=True)
    by_arm = {
        arm: dict(zip(("count", "sum", "m2", "m3", "open"), row, strict=True))
        for arm, row in zip(test.definition.arms, rows, strict=True)
    }
    summary = {"tallies": by_arm} | {name: getattr(state, name) for name in _FIELDS}
    if trial := state.parts.get(TrialState):
        summary |= {name: getattr(trial, name) for name in _TRIAL_FIELDS}
    return summary
