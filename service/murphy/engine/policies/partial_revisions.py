"""Holding a comparison's verdict while a revision of its data has reached only some arms."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from murphy.engine.commands import Correct
from murphy.engine.policies.timed_hold import TIMEOUT_SECONDS, TimedHoldMonitor
from murphy.engine.repository import Assignment
from murphy.engine.state import LiveTest, TimedHold
from murphy.engine.unit_of_work import UnitOfWork
from murphy.stats.imbalance import is_disproportionate
from murphy.stats.sufficient_stats import SufficientStats

_MAX_LISTED_ARMS = 10


def _is_totals(row: Assignment, old: SufficientStats) -> bool:
    return row.state == "group" and (old.n != 1 or row.stats.n > 1)


@dataclass
class TotalsHold(TimedHold):
    """By arm id."""

    totals_counts: dict[str, int] = field(default_factory=dict)  # positions that hold totals
    corrected_positions: dict[str, list[int]] = field(default_factory=dict)  # during this hold

    def count_missing(self) -> dict[str, int]:
        """The positions that each arm lacks to match the most corrected one."""
        done = {arm: len(positions) for arm, positions in self.corrected_positions.items()}
        target = max(done.values(), default=0)
        missing = {arm: min(n, target) - done.get(arm, 0) for arm, n in self.totals_counts.items()}
        return {arm: count for arm, count in missing.items() if count > 0}


class TotalsCorrectionMonitor(TimedHoldMonitor[TotalsHold]):
    reason, part_type = "corrections", TotalsHold

    def on_group(self, work: UnitOfWork, group: Assignment) -> None:
        if group.stats.n > 1:
            counts, arm = self.get_part(work).totals_counts, work.definition.arms[group.arm]
            counts[arm] = counts.get(arm, 0) + 1

    def on_upgrade(self, work: UnitOfWork) -> None:
        self.get_part(work).totals_counts = {}
        if work.state.unassigned:
            for row in work.rows.iterate_between(0, work.state.last_position + 1):
                self.on_group(work, row)

    def on_correction(self, work: UnitOfWork, row: Assignment, old: SufficientStats) -> None:
        if _is_totals(row, old) and work.state.status != "stopped":
            self._record_position(work, row)

    def on_confirmation(self, work: UnitOfWork, row: Assignment, command: Correct) -> None:
        hold, arm = self.get_part(work), work.definition.arms[row.arm]
        is_new = row.position not in hold.corrected_positions.get(arm, ())
        if _is_totals(row, row.stats) and is_new and arm in hold.count_missing():
            data = {"arm": arm, "request": command.correction}
            work.append_entry(command.by, "confirmed", data)
            self._record_position(work, row)

    def _record_position(self, work: UnitOfWork, row: Assignment) -> None:
        hold, arm = self.get_part(work), work.definition.arms[row.arm]
        positions = hold.corrected_positions
        positions[arm] = sorted({*positions.get(arm, ()), row.position})
        if hold.count_missing():
            hold.ends_at = work.now + TIMEOUT_SECONDS
        else:
            self.release_hold(work)

    def release_hold(self, work: UnitOfWork) -> None:
        super().release_hold(work)
        self.get_part(work).corrected_positions = {}

    def describe_remedy(self, test: LiveTest, deadline: str) -> str:
        missing = list(self.get_part(test).count_missing().items())
        listed = ", ".join(f"{count} of arm {arm}" for arm, count in missing[:_MAX_LISTED_ARMS])
        return (
            "Totals were corrected for some arms only. POST …/corrections for further positions: "
            f"{listed}{', …' * (len(missing) > _MAX_LISTED_ARMS)}. Give each `position` from the "
            "log with its right `count` and `sum`; the stored ones confirm it. Otherwise POST "
            f"…/acknowledge, or wait until {deadline}."
        )


@dataclass
class UnitRevisionHold(TimedHold):
    revised_counts: list[int] = field(default_factory=list)  # by arm
    counts_expire_at: float = 0.0  # unless the verdict is held


class UnitRevisionMonitor(TimedHoldMonitor[UnitRevisionHold]):
    """Voided and corrected units should be spread over the arms as all units are."""

    reason, part_type = "uneven_revisions", UnitRevisionHold

    def on_correction(self, work: UnitOfWork, row: Assignment, old: SufficientStats) -> None:
        if not _is_totals(row, old):
            self._count_revised(work, [row])

    def on_void(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        self._count_revised(work, assignments)

    def _count_revised(self, work: UnitOfWork, rows: Sequence[Assignment]) -> None:
        if work.state.status == "stopped":
            return
        hold, observed = self.get_part(work), work.state.observed
        counts = np.bincount([each.arm for each in rows], minlength=len(work.definition.arms))
        if hold.ends_at is not None or work.now < hold.counts_expire_at:
            counts += hold.revised_counts
        else:
            hold.counts_expire_at = work.now + TIMEOUT_SECONDS
        hold.revised_counts = counts.tolist()
        if is_disproportionate(counts, (observed.seen.n + observed.open)[0] + counts):
            hold.ends_at = hold.ends_at or work.now + TIMEOUT_SECONDS
        elif hold.ends_at is not None:
            self.release_hold(work)

    def release_hold(self, work: UnitOfWork) -> None:
        super().release_hold(work)
        self.get_part(work).counts_expire_at = 0.0

    def describe_remedy(self, test: LiveTest, deadline: str) -> str:
        counts = zip(self.get_part(test).revised_counts, test.definition.arms, strict=True)
        largest = sorted(counts, reverse=True)[:_MAX_LISTED_ARMS]
        listed = ", ".join(f"{count:,} of arm {arm}" for count, arm in largest)
        return (
            f"Units were voided or corrected out of proportion to the arms' sizes: {listed}. Send "
            f"those of the other arms. Otherwise POST …/acknowledge, or wait until {deadline}."
        )
