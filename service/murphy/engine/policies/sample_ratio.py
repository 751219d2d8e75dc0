"""The check for a sample ratio mismatch (SRM), which holds the verdict until acknowledged."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from murphy import log_messages
from murphy.engine.arm_reports import ArmReport
from murphy.engine.commands import SERVICE, ChangeStatus, Command
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.monitor import Monitor
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.stats import sample_ratio
from murphy.stats.arrays import Floats

_KIND = "traffic_mismatch"


@dataclass
class SampleRatioState:
    mismatch: str | None = None  # the warning's text
    is_acknowledged: bool = False

    @property
    def holds_verdict(self) -> bool:
        return self.mismatch is not None and not self.is_acknowledged


class SampleRatioMonitor(Monitor, ABC):
    @abstractmethod
    def get_scores(self, state: State, of_prefix: bool) -> Floats: ...

    def list_scores(self, state: State) -> list[Floats]:
        """For each set of outcomes that can give a verdict.

        Never all outcomes without the surcharge: an arm that converts sooner is counted sooner.
        """
        scores = self.get_scores(state, False)
        if state.observed.is_complete:
            return [scores]
        return [scores - state.observed.surcharge.sum(), self.get_scores(state, True)]

    def check_data(self, work: UnitOfWork) -> bool:
        part = work.state.get_part(SampleRatioState)
        scores = [] if part.mismatch else self.list_scores(work.state)
        if not all(map(sample_ratio.is_below_alarm, scores)):
            strongest = max(scores, key=sample_ratio.compute_srm_log_evidence)
            if (arm := sample_ratio.find_mismatched_arm(strongest)) is not None:
                part.mismatch = log_messages.SAMPLE_RATIO_MISMATCH.format(
                    arm=work.definition.arms[arm], rate=sample_ratio.FALSE_ALARM_RATE
                )
                work.reset_conclusions()
                work.append_entry(SERVICE, "warning", self.list_warnings(work)[0])
        return part.holds_verdict

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        part = work.state.get_part(SampleRatioState)
        if not (isinstance(command, ChangeStatus) and part.mismatch):
            return None
        if part.holds_verdict:
            part.is_acknowledged = work.state.needs_evaluation = True
            work.append_entry(command.by, "acknowledged", {"kind": _KIND, "reason": command.reason})
        return {}

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        if (
            test.state.status == "stopped"
            or not test.state.get_part(SampleRatioState).holds_verdict
        ):
            return {}
        return {_KIND: "Traffic does not match. Find out why, then POST …/acknowledge."}

    def list_warnings(self, test: LiveTest) -> list[Json]:
        part = test.state.get_part(SampleRatioState)
        warning = {"kind": _KIND, "detail": part.mismatch, "acknowledged": part.is_acknowledged}
        return [warning] if part.mismatch else []

    def list_assumptions(self, test: LiveTest) -> list[str]:
        has_mismatch = test.state.get_part(SampleRatioState).mismatch
        return [log_messages.IGNORABLE_MISMATCH] if has_mismatch else []


@dataclass
class DeclaredSplitMonitor(SampleRatioMonitor):
    split: Floats

    def get_scores(self, state: State, of_prefix: bool) -> Floats:
        stats = state.observed.prefix if of_prefix else state.observed.seen
        return sample_ratio.compute_srm_scores(stats.n[0], self.split)


class DeclaredSplitReport(ArmReport):
    def _validate_by_arm(self, indices: list[int]) -> None:
        super()._validate_by_arm(indices)
        if any("count" in self._command.outcomes[index] for index in indices):
            # One arm's totals alone would look like a mismatch.
            self._require_arms(range(len(self._work.definition.arms)), indices[0], None)


class DeclaredSplitPolicy(AssignmentPolicy):
    report_type = DeclaredSplitReport
