"""One transaction's view of a test, and the only code that changes its sufficient statistics."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import batched

import numpy as np

from murphy.engine.identity_map import IdentityMap
from murphy.engine.repository import Assignment, Entry, OutcomeGroup, Receipt, Repository
from murphy.engine.state import LiveTest
from murphy.json_values import Json
from murphy.stats.checked_families import VarianceChecked
from murphy.stats.observations import compute_skip_cost
from murphy.stats.sufficient_stats import SufficientStats

_BATCH_SIZE = 10_000


def _sum_by_arm(groups: Iterable[OutcomeGroup]) -> dict[int, SufficientStats]:
    """Equal outcomes are pooled first, as most batches hold few distinct ones."""
    by_arm: dict[int, SufficientStats] = {}
    for (arm, _, stats), times in Counter(groups).items():
        pooled = stats if times == 1 else SufficientStats(*(times * each for each in stats))
        by_arm[arm] = by_arm[arm].merge_with(pooled) if arm in by_arm else pooled
    return by_arm


class UnitOfWork(LiveTest):
    def __init__(self, test: LiveTest, repository: Repository, now: float) -> None:
        super().__init__(test.definition, test.state)
        self.rows = IdentityMap(repository)
        # Nodes' clocks differ, and windows must end in the order of assignment.
        # Whole milliseconds, which the log's timestamps give exactly, so that it can be replayed.
        self.now = round(max(now, self.state.updated_at), 3)
        self.request: int | None = None  # the index of the current command
        self.positions: dict[str, int] = {}  # of the assignment ids that the commands name
        self.entries: list[Entry] = []
        self.receipts: dict[str, Receipt] = {}
        self.is_stopping = False  # by a command, after one last evaluation
        self._first_open_closed = False

    def append_entry(self, by: str, kind: str, data: Json) -> None:
        self.state.log_length += 1
        seq = self.state.log_length
        self.entries.append(
            Entry(seq, self.now, by, kind, data, seq - len(self.entries), self.request)
        )

    def claim_receipts(self, keys: Collection[str]) -> list[str]:
        """Store a receipt for each key that has none, and return those keys."""
        stored = self.rows.repository.find_receipts(keys)
        claimed = [key for key in keys if key not in stored and key not in self.receipts]
        self.receipts |= dict.fromkeys(claimed, Receipt(""))
        return claimed

    def find_assignment(self, assignment_id: str) -> Assignment | None:
        """For an id in one of the commands. A group of outcomes is no assignment."""
        found = self.rows.by_position.get(self.positions[assignment_id])
        return found if found and found.state != "group" else None

    def list_parts(self, assignment: Assignment) -> list[Assignment]:
        """A row for each position that it holds: itself alone, unless it is a search."""
        positions = range(assignment.position, assignment.position + self.policy.width)
        loaded = self.rows.by_position
        if absent := [position for position in positions if position not in loaded]:
            self.rows.load_assignments(absent, ())
        return [loaded[position] for position in positions]

    def reserve_assignment_positions(self, count: int) -> range:
        state = self.state
        if state.last_position == 0 and self.design.stopping.min_seconds:
            state.ready_at = self.now + self.design.stopping.min_seconds
        state.last_position += count
        return range(state.last_position - count + 1, state.last_position + 1)

    def open_assignments(self, assignments: Sequence[Assignment]) -> None:
        self._count_open(assignments, +1)
        if self.state.first_open is None:
            self._set_first_open(assignments[0])

    def close_assignments(self, assignments: Sequence[Assignment]) -> None:
        """Count open assignments that have been given their final state and statistics."""
        if not assignments:
            return
        self._count_open(assignments, -1)
        self._count_lost(assignments, +1)
        self._count_outcomes([each.outcomes for each in assignments])
        first_open = self.state.first_open
        self._first_open_closed |= any(each.position == first_open for each in assignments)

    def add_group(self, arm: int, stats: SufficientStats, allocation: int | None) -> int:
        """Count outcomes that belong to no single assignment. Returns their position."""
        # One for each outcome: the limit on a test's observations is checked on `last_position`.
        position = self.reserve_assignment_positions(int(stats.n))[-1]
        group = Assignment(position, arm, self.now, None, allocation, "group", stats)
        self.rows.save_assignment(group)
        self._count_outcomes([group.outcomes])
        for monitor in self.monitors:
            monitor.on_group(self, group)
        return position

    def uncount_assignments(self, assignments: Sequence[Assignment]) -> None:
        """For closed assignments, before they change."""
        self.advance_prefix()
        self._revise_counts(assignments, -1)

    def recount_assignments(self, assignments: Sequence[Assignment]) -> None:
        for assignment in assignments:
            self.rows.save_assignment(assignment)
        self._revise_counts(assignments, +1)

    def change_arm(self, assignment: Assignment, arm: int) -> None:
        if assignment.state == "open":
            self._count_open([assignment], -1)
            assignment.arm = arm
            self._count_open([assignment], +1)
        else:
            self.uncount_assignments([assignment])
            assignment.arm = arm
            self.recount_assignments([assignment])

    def reset_conclusions(self) -> None:
        self.state.procedure.update(self.rule.create_state(1))

    def _revise_counts(self, assignments: Sequence[Assignment], sign: int) -> None:
        self._count_lost(assignments, sign)
        if not (counted := [each for each in assignments if each.stats.n]):
            return
        self._count_outcomes([each.outcomes for each in counted], sign=sign)
        in_prefix = [each.outcomes for each in counted if each.position <= self.state.prefix_end]
        self._count_outcomes(in_prefix, True, sign)
        if self.state.status == "stopped":
            self.state.is_revised = True
        else:
            self.reset_conclusions()
        for monitor in self.monitors:
            monitor.on_revision(self)

    def advance_prefix(self) -> None:
        """Extend the settled prefix up to the first open assignment."""
        state, observed = self.state, self.state.observed
        if not observed.open.any():
            state.observed = observed._replace(prefix=SufficientStats(*np.array(observed.seen)))
            for monitor in self.monitors:
                monitor.on_all_settled(self)
            state.prefix_end = state.last_position
            state.first_open = state.expiry_at = None
        elif self._first_open_closed:
            (first,) = self.rows.list_open(state.first_open or 0, 1)
            self._set_first_open(first)
            if first.position > state.pooled_until:
                settled = self.rows.iterate_between(state.prefix_end, first.position)
                for batch in batched(settled, _BATCH_SIZE, strict=False):
                    self._count_outcomes([each.outcomes for each in batch], to_prefix=True)
                state.prefix_end = first.position - 1
        self._first_open_closed = False

    def _set_first_open(self, assignment: Assignment) -> None:
        self.state.first_open = assignment.position
        self.state.expiry_at = self.definition.compute_expiry(assignment.assigned_at)

    def _count_outcomes(
        self, groups: Sequence[OutcomeGroup], to_prefix: bool = False, sign: int = 1
    ) -> None:
        stats = self.state.observed.prefix if to_prefix else self.state.observed.seen
        if not to_prefix:
            self.state.needs_evaluation = True
            for arm, _, group in groups:
                if group.n > 1 and isinstance(self.definition.hypotheses.family, VarianceChecked):
                    self.state.observed.unmeasured[0, arm] += sign * group.count_unmeasured()
        for arm, change in _sum_by_arm(groups).items():
            (stats.add_at if sign > 0 else stats.subtract_at)((0, arm), change)
        for monitor in self.monitors:
            monitor.on_outcomes(self, groups, to_prefix, sign)

    def _count_lost(self, assignments: Sequence[Assignment], sign: int) -> None:
        lost = [each for each in assignments if each.state in ("cancelled", "missing")]
        if not lost or self.state.vouched:
            return
        counts, surcharge = self.state.observed.lost[0], self.state.observed.lost_surcharge[0]
        arms, positions = [each.arm for each in lost], [each.position for each in lost]
        np.add.at(counts, arms, sign)
        np.add.at(surcharge, arms, sign * compute_skip_cost(np.array(positions, float)))
        surcharge[counts == 0] = 0.0
        for monitor in self.monitors:
            monitor.on_losses(self, lost, sign)
        self.state.needs_evaluation = True

    def _count_open(self, assignments: Sequence[Assignment], sign: int) -> None:
        open_counts, surcharge = self.state.observed.open[0], self.state.observed.surcharge[0]
        costs = compute_skip_cost(np.array([each.position for each in assignments], float))
        by_arm: dict[int, list[float]] = {}
        for assignment, cost in zip(assignments, costs.tolist(), strict=True):
            by_arm.setdefault(assignment.arm, []).append(cost)
            self.rows.save_assignment(assignment)
        for arm, arm_costs in by_arm.items():
            open_counts[arm] += sign * len(arm_costs)
            # Exactly zero when none is open, whatever rounding has accumulated.
            surcharge[arm] = surcharge[arm] + sign * sum(arm_costs) if open_counts[arm] else 0.0
