"""Replacing the seed when an export has none."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np

from murphy.engine.definition import Definition
from murphy.engine.repository import Entry
from murphy.json_values import Json
from murphy.procedures.interfaces import Procedure, ProcedureState, Sampler
from murphy.stats.arrays import Bools, Ints


class LoggedSampler(Sampler):
    """Makes every random choice as logged. A dose trial's safety rules still overrule it."""

    def __init__(self) -> None:
        self._assigned: dict[int, Json] = {}

    def wrap_procedure(self, procedure: Procedure) -> Procedure:
        self._sampler, self._hypotheses = procedure.sampler, procedure.hypotheses
        self._arm_index = {arm: index for index, arm in enumerate(procedure.hypotheses.arms)}
        return replace(procedure, sampler=self)

    def __getattr__(self, name: str) -> Any:
        """All but the draws, such as planning allocations, is the real sampler's."""
        return getattr(self._sampler, name)

    def create_state(self, runs: int) -> ProcedureState:
        return self._sampler.create_state(runs)

    def expect_entries(self, definition: Definition, assigned: Sequence[Entry]) -> None:
        parse_id = definition.parse_assignment_id
        self._assigned = {parse_id(each.data["assignment"]): each.data for each in assigned}

    def _get_arm(self, position: int, field: str = "arm") -> int:
        """Any arm where none is logged: if it is used, the entries will differ."""
        return self._arm_index.get(self._assigned.get(position, {}).get(field, ""), 0)

    def draw_arms(self, _state: Any, _observed: Any, _streams: Any, positions: range) -> Ints:
        return np.array([[self._get_arm(position) for position in positions]])

    def draw_among(self, _state: Any, _observed: Any, _streams: Any, at: int, _: Any) -> Ints:
        return np.array([self._get_arm(at, "cohort_arm")])

    def draw_is_control(self, controls: int, treated: int, _streams: Any, position: int) -> Bools:
        as_logged = self._get_arm(position) == self._hypotheses.control
        return np.array([controls > 0 and (as_logged or not treated)])
