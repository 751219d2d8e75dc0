"""Holding a comparison's verdict while its arms lose unequal shares of outcomes to lateness."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from murphy import log_messages
from murphy.engine.commands import SERVICE, ChangeStatus, Command
from murphy.engine.policies.monitor import StatefulMonitor
from murphy.engine.repository import EMPTY, Assignment, OutcomeGroup
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.windows import get_default_stats, precedes_window
from murphy.json_values import Json
from murphy.stats.imbalance import LatenessCounts
from murphy.stats.sample_ratio import FALSE_ALARM_RATE

_KIND = "unequal_lateness"


@dataclass
class LatenessState:
    """The lists are by arm. Only outcomes that differ from the default count as late or on time."""

    on_time: list[int] = field(default_factory=list)
    prefix_on_time: list[int] = field(default_factory=list)
    late: list[int] = field(default_factory=list)
    late_exposure: list[float] = field(default_factory=list)  # the late units' allocations, summed
    warning: str | None = None
    is_acknowledged: bool = False
    is_suspicion_acknowledged: bool = False  # which does not disable the warning


class LatenessMonitor(StatefulMonitor[LatenessState]):
    part_type = LatenessState

    def on_upgrade(self, work: UnitOfWork) -> None:
        work.state.parts[LatenessState] = LatenessState()
        for row in work.rows.iterate_between(0, work.state.last_position + 1):
            if row.state != "open":
                self.on_outcomes(work, [row.outcomes], False, 1)
                if row.position <= work.state.prefix_end:
                    self.on_outcomes(work, [row.outcomes], True, 1)

    def on_outcomes(
        self, work: UnitOfWork, groups: Sequence[OutcomeGroup], to_prefix: bool, sign: int
    ) -> None:
        part, default = self.get_part(work), work.design.outcome.default
        if not part.on_time:
            arm_count = len(work.definition.arms)
            part.on_time, part.prefix_on_time = [0] * arm_count, [0] * arm_count
        counts = part.prefix_on_time if to_prefix else part.on_time
        for arm, _, stats in groups:
            if stats.n == 1 and stats.total != default:
                counts[arm] += sign

    def on_all_settled(self, work: UnitOfWork) -> None:
        part = self.get_part(work)
        part.prefix_on_time = part.on_time.copy()

    def on_late(self, work: UnitOfWork, outcomes: Sequence[tuple[Assignment, Json]]) -> None:
        default = get_default_stats(work.design.outcome)
        candidates = {
            f"late {row.position}": row
            for row, outcome in outcomes
            if row.state not in ("cancelled", "voided")
            and row.stats in (EMPTY, default)
            and outcome.get("value") != work.design.outcome.default
            and not precedes_window(row, outcome)
        }
        rows = [candidates[key] for key in work.claim_receipts(candidates)]
        if not rows:
            return
        part, versions = self.get_part(work), Counter(row.allocation or 0 for row in rows)
        late = np.bincount([row.arm for row in rows], minlength=len(work.definition.arms))
        allocations = work.rows.find_allocations(versions.keys())
        exposure = np.sum(
            [n * allocations[each].parameters["probabilities"][0] for each, n in versions.items()],
            axis=0,
        )
        part.late = (late + (part.late or 0)).tolist()
        part.late_exposure = (exposure + (part.late_exposure or 0)).tolist()
        work.state.needs_evaluation = True

    def _list_counts(self, test: LiveTest) -> list[LatenessCounts]:
        """As counted, and with the on-time outcomes reweighted to the late units' allocations.

        Late outcomes lag, so an arm whose share of traffic has grown has fewer of them so far.
        """
        part = self.get_part(test)
        if not (part.late and any(part.prefix_on_time)):
            return []
        late, on_time = np.array([part.late, part.prefix_on_time], float)
        sizes = np.maximum(test.state.observed.prefix.n[0], 1)
        # An arm without settled outcomes has no rate of its own.
        rates = np.where(sizes > 1, on_time / sizes, on_time.sum() / sizes.sum())
        if not (weights := rates * part.late_exposure).any():
            return []
        reweighted = weights * on_time.sum() / weights.sum()
        return [LatenessCounts(late, on_time), LatenessCounts(late, reweighted)]

    def _holds_verdict(self, test: LiveTest) -> bool:
        part = self.get_part(test)
        if part.warning:
            return not part.is_acknowledged
        counts = [] if part.is_suspicion_acknowledged else self._list_counts(test)
        return bool(counts and counts[-1].find_suspicious_arms().any())

    def check_data(self, work: UnitOfWork) -> bool:
        part = self.get_part(work)
        if not part.warning and (counts := self._list_counts(work)):
            log_e_values = np.min([each.compute_log_e_values() for each in counts], axis=0)
            if np.logaddexp.reduce(log_e_values) >= np.log(len(part.late) / FALSE_ALARM_RATE):
                # Between two arms the evidence is equal, so name the later one.
                late, on_time = counts[-1]
                is_later = late / late.sum() > on_time / on_time.sum()
                arm = log_e_values.argmax() if len(late) > 2 else is_later.argmax()
                part.warning = log_messages.UNEQUAL_LATENESS.format(
                    arm=work.definition.arms[arm], rate=FALSE_ALARM_RATE
                )
                work.reset_conclusions()
                work.append_entry(SERVICE, "warning", self.list_warnings(work)[0])
        return self._holds_verdict(work)

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        if not isinstance(command, ChangeStatus):
            return None
        part = self.get_part(work)
        work.advance_prefix()
        if self._holds_verdict(work):
            part.is_acknowledged = part.warning is not None
            part.is_suspicion_acknowledged = work.state.needs_evaluation = True
            work.append_entry(command.by, "acknowledged", {"kind": _KIND, "reason": command.reason})
        return {} if part.is_suspicion_acknowledged else None

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        if test.state.status == "stopped" or not self._holds_verdict(test):
            return {}
        if self.get_part(test).warning:
            return {_KIND: "The arms differ in lateness. Find out why, then POST …/acknowledge."}
        return {
            _KIND: "The arms may differ in lateness. If that is chance, more outcomes end this "
            "wait. To accept it, POST …/acknowledge."
        }

    def list_warnings(self, test: LiveTest) -> list[Json]:
        part = self.get_part(test)
        warning = {"kind": _KIND, "detail": part.warning, "acknowledged": part.is_acknowledged}
        return [warning] if part.warning else []

    def list_assumptions(self, test: LiveTest) -> list[str]:
        is_acknowledged = self.get_part(test).is_suspicion_acknowledged
        return [log_messages.IGNORABLE_LATENESS] if is_acknowledged else []
