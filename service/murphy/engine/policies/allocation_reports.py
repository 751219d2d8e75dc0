"""Outcomes by arm in a test that compares arms on shared traffic.

The base rate cancels only across arms, so each outcome must belong to a known draw, and a report
without assignments must cover every arm.
"""

from collections import defaultdict

import numpy as np

from murphy.engine.arm_reports import ArmReport
from murphy.engine.commands import ReportAndAssign
from murphy.engine.repository import Allocation
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.stats.sufficient_stats import SufficientStats

_HOW_TO_PROCEED = (
    "In this test an outcome must belong to a draw. Name its `assignment` or `unit`, or the "
    '`allocation` that you bucketed it by. For your own randomiser, use assigned_by "caller".'
)


class AllocationReport(ArmReport):
    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        self._bucketed: dict[Allocation, dict[int, list[tuple[int, SufficientStats]]]] = {}
        super().__init__(work, command)

    def _stage_by_arm(self, indices: list[int]) -> None:
        by_version: defaultdict[int | None, list[int]] = defaultdict(list)
        for index in indices:
            by_version[self._command.outcomes[index].get("allocation")].append(index)
        if without_version := by_version.pop(None, None):
            super()._stage_by_arm(without_version)
            self._validate_pooled()
        allocations = self._work.rows.find_allocations({each or 0 for each in by_version})
        for version, group in by_version.items():
            if version not in allocations:
                message = (
                    "This test has no such allocation. Use the `version` that you bucketed by."
                )
                raise self._build_error(group[0], "allocation", message)
            self._stage_bucketed(allocations[version], group)

    def _validate_pooled(self) -> None:
        """Outcomes by arm may settle just what is open, if it all came from one allocation."""
        if not self._by_arm:
            return
        reported = sum(stats.n for items in self._by_arm.values() for _, stats in items)
        left_open = self._work.open_count - len(self._settled) - len(self._pooled)
        versions = {each.allocation for each in self._pooled}
        if reported != len(self._pooled) or left_open or len(versions) != 1:
            first_index = next(iter(self._by_arm.values()))[0][0]
            raise self._build_error(first_index, "arm", _HOW_TO_PROCEED)

    def _stage_bucketed(self, allocation: Allocation, indices: list[int]) -> None:
        served = allocation.parameters["probabilities"][0] > 0
        self._require_arms(np.flatnonzero(served).tolist(), indices[0], allocation.version)
        by_arm = self._group_by_arm(indices, allocation.reported, {})
        for arm, items in by_arm.items():
            if not served[arm]:
                message = (
                    "This allocation gave the arm no traffic. Use each unit's first allocation."
                )
                raise self._build_error(items[0][0], "arm", message)
        self._bucketed[allocation] = by_arm

    def _choose_scoring_version(self, allocation: Allocation) -> int:
        """With the same split, the newest allocation is as valid, and has better bets."""
        newest = self._work.state.procedure
        same = np.array_equal(newest["probabilities"], allocation.parameters["probabilities"])
        return newest["version"].item() if same else allocation.version

    def apply_outcomes(self) -> Json:
        for allocation, by_arm in self._bucketed.items():
            version = self._choose_scoring_version(allocation)
            for arm, items in by_arm.items():
                allocation.reported.add_at(arm, self._apply_group(arm, items, version))
                self._work.rows.save_allocation(allocation)
        return super().apply_outcomes()
