"""Outcomes that name only an arm, and matching them with its open assignments."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from murphy.engine.commands import ReportAndAssign
from murphy.engine.reports import Report, format_added_stats, format_logged_outcome
from murphy.engine.repository import EMPTY, Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.windows import is_in_time
from murphy.errors import ValidationError
from murphy.stats.checked_families import VarianceChecked
from murphy.stats.sufficient_stats import SufficientStats

# Keeps counts exact as floats.
_MAX_OBSERVATIONS = 10**15
_MAY_BE_LATE = (
    "Some of this arm's assignments are past their window, and this may be their outcome. "
    "Name the `assignment` or `unit`."
)


class ArmReport(Report):
    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        self._by_arm: dict[int, list[tuple[int, SufficientStats]]] = {}
        self._pooled: list[Assignment] = []
        super().__init__(work, command)
        if self._arm_only:
            self._stage_by_arm(self._arm_only)

    def _validate_by_arm(self, indices: list[int]) -> None:
        for index in indices:
            if "allocation" in self._command.outcomes[index]:
                message = "Remove this: the test publishes none."
                raise self._build_error(index, "allocation", message)

    def _stage_by_arm(self, indices: list[int]) -> None:
        self._validate_by_arm(indices)
        settled: dict[int, SufficientStats] = {}
        for assignment, (stats, _) in self._settled.items():
            settled[assignment.arm] = settled.get(assignment.arm, EMPTY).merge_with(stats)
        self._by_arm = self._group_by_arm(
            indices, self._work.state.observed.seen.select_at(0), settled
        )
        self._match_open_assignments()

    def _require_arms(self, arms: Iterable[int], index: int, allocation: int | None) -> None:
        outcomes, names = self._command.outcomes, self._work.definition.arms
        covered = {each.get("arm") for each in outcomes if each.get("allocation") == allocation}
        if absent := [names[arm] for arm in arms if names[arm] not in covered]:
            raise self._build_error(
                index,
                "arm",
                f"Report every arm in one request, {absent[0]} too. For an arm that had no users, "
                "send totals with a count of 0.",
            )

    def _group_by_arm(
        self, indices: list[int], stored: SufficientStats, pending: dict[int, SufficientStats]
    ) -> dict[int, list[tuple[int, SufficientStats]]]:
        """What each outcome adds. Cumulative totals include the stored and pending outcomes."""
        by_arm: dict[int, list[tuple[int, SufficientStats]]] = {}
        running: dict[int, SufficientStats] = {}
        for index in indices:
            arm = self._work.definition.arm_index.get(self._command.outcomes[index]["arm"])
            if arm is None:
                raise self._build_error(index, "arm", "This test has no such arm. Use an arm's id.")
            if arm not in running:
                running[arm] = SufficientStats(*map(float, stored.select_at(arm))).merge_with(
                    pending.get(arm, EMPTY)
                )
            stats = self._compute_stats(index, running[arm])
            if stats.n == 0:
                self._duplicates += 1
            else:
                running[arm] = running[arm].merge_with(stats)
                by_arm.setdefault(arm, []).append((index, stats))
        added = sum(stats.n for items in by_arm.values() for _, stats in items)
        if self._work.state.last_position + added > _MAX_OBSERVATIONS:
            raise ValidationError(f"A test holds at most {_MAX_OBSERVATIONS:.0e} observations.", [])
        return by_arm

    def _match_open_assignments(self) -> None:
        """Never guess which assignment an outcome is for: arrival order would void the bound."""
        state = self._work.state
        open_counts = state.observed.open[0].astype(int)
        for assignment in self._settled:
            open_counts[assignment.arm] -= 1
        counts = {arm: sum(stats.n for _, stats in items) for arm, items in self._by_arm.items()}
        covered = sum(min(count, open_counts[arm]) for arm, count in counts.items())
        settles_all = covered == open_counts.sum()

        matched = [
            arm for arm in counts if open_counts[arm] and (settles_all or open_counts[arm] == 1)
        ]
        open_on = self._load_open_by_arm(matched)

        for arm, items in list(self._by_arm.items()):
            first_index, first_stats = items[0]
            if state.has_expired[arm]:
                self._stage_arm_as_late(arm, bool(open_counts[arm]))
            elif open_counts[arm] > 1 and not settles_all:
                raise self._build_error(
                    first_index,
                    "arm",
                    f"This arm has {open_counts[arm]} open assignments. Name the `assignment` or "
                    "`unit`, or settle all of the test's open assignments in one request.",
                )
            elif open_counts[arm] and counts[arm] == 1:
                del self._by_arm[arm]
                self._stage_value(open_on[arm][0], first_index, first_stats)
            elif open_counts[arm]:
                self._validate_pooled_times(open_on[arm][0], [index for index, _ in items])
                self._pooled += open_on[arm]

    def _validate_pooled_times(self, oldest: Assignment, indices: list[int]) -> None:
        """A pooled outcome cannot be late, because its assignment is unknown."""
        if not is_in_time(self._work, oldest, {}):
            raise self._build_error(indices[0], "arm", _MAY_BE_LATE)
        for index in indices if self._work.ingestion.checks_event_time else ():
            if not is_in_time(self._work, oldest, self._command.outcomes[index]):
                message = "This may be outside the window. Name the `assignment` or `unit`."
                raise self._build_error(index, "at", message)

    def _load_open_by_arm(self, arms: list[int]) -> dict[int, list[Assignment]]:
        """One query, narrowed to the arm when there is only one."""
        state, found = self._work.state, defaultdict(list)
        if arms:
            only = arms[0] if len(arms) == 1 else None
            count = self._work.open_count if only is None else int(state.observed.open[0, only])
            for assignment in self._work.rows.list_open(state.first_open or 0, count, only):
                if assignment not in self._settled:
                    found[assignment.arm].append(assignment)
        return found

    def _stage_arm_as_late(self, arm: int, has_open: bool) -> None:
        """On an arm with expired assignments, an outcome by arm may be one of theirs."""
        for index, _ in self._by_arm.pop(arm):
            outcome = self._command.outcomes[index]
            if has_open or "value" not in outcome:
                raise self._build_error(index, "arm", _MAY_BE_LATE)
            self._late.append(format_logged_outcome(outcome))

    def _count_staged(self) -> None:
        super()._count_staged()
        work, by = self._work, self._command.by
        if self._pooled:
            # Pooling holds the prefix where it is. That position must follow from the log alone,
            # and not from which requests happened to share a transaction.
            work.advance_prefix()
        for assignment in self._pooled:
            assignment.state = "pooled"
            work.append_entry(by, "pooled", self._format_entry(assignment, {}))
        work.close_assignments(self._pooled)
        for arm, items in self._by_arm.items():
            self._apply_group(arm, items, self._pooled[0].allocation if self._pooled else None)
        work.state.unassigned -= len(self._pooled)
        work.state.unassigned_values = min(work.state.unassigned_values, work.state.unassigned)
        if self._pooled:
            work.state.pooled_until = work.state.last_position

    def _apply_group(
        self, arm: int, items: list[tuple[int, SufficientStats]], allocation: int | None
    ) -> SufficientStats:
        positions, total = self._add_groups(arm, items, allocation), EMPTY
        for index, stats in items:
            self._log_by_arm(index, stats, positions[index])
            total = total.merge_with(stats)
        return total

    def _add_groups(
        self, arm: int, items: list[tuple[int, SufficientStats]], allocation: int | None
    ) -> dict[int, int]:
        """Each outcome's position. They share one, except totals whose variance is unknown.

        In a merged group, the spread between those would pass for the variance within them.
        """
        is_checked = isinstance(self._family, VarianceChecked)
        positions: dict[int, int] = {}

        def get_group_key(item: tuple[int, SufficientStats]) -> int | None:
            return item[0] if is_checked and item[1].count_unmeasured() else None

        for _, run in groupby(items, get_group_key):
            indices, group = [], EMPTY
            for index, stats in run:
                indices.append(index)
                group = group.merge_with(stats)
            positions |= dict.fromkeys(indices, self._work.add_group(arm, group, allocation))
        return positions

    def _log_by_arm(self, index: int, stats: SufficientStats, position: int | None) -> None:
        outcome, state = self._command.outcomes[index], self._work.state
        state.unassigned += int(stats.n)
        state.unassigned_values += "value" in outcome
        data = format_logged_outcome(outcome) | ({} if position is None else {"position": position})
        self._work.append_entry(
            self._command.by, "outcome", data | format_added_stats(outcome, stats)
        )
