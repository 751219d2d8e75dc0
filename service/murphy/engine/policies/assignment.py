"""How arms are assigned, and how outcomes are matched to them."""

from collections.abc import Sequence

from murphy.engine.arm_reports import ArmReport
from murphy.engine.assignments import get_fallback_arm, identify_assignment, summarize_assignment
from murphy.engine.commands import ReportAndAssign
from murphy.engine.reports import Report
from murphy.engine.repository import EMPTY, Assignment
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.values import compute_stats
from murphy.errors import ConflictError, ValidationError
from murphy.json_values import Json
from murphy.procedures.interfaces import Procedure
from murphy.stats.sufficient_stats import SufficientStats


class AssignmentPolicy[P: Procedure = Procedure]:
    """By default, each assignment is one arm drawn by the sampler, and has one value."""

    width = 1  # the positions that one assignment holds
    report_type: type[Report] = ArmReport

    def __init__(self, procedure: P) -> None:
        self.procedure, self.arms = procedure, procedure.hypotheses.arms

    def get_arm_id(self, arm: int) -> str | None:
        return self.arms[arm]

    def get_size(self, state: State) -> int:
        return state.observations

    def get_allocation_version(self, state: State) -> int | None:
        """Recorded with each assignment."""
        return None

    def get_remaining_capacity(self, test: LiveTest) -> int | None:
        """How many more assignments the maximum allows. Open ones count towards it."""
        if (maximum := test.design.stopping.max_observations) is None:
            return None
        free = maximum - test.size - test.open_count * self.width
        # Rounded up, or a test of searches could never reach its maximum.
        return max(-(-free // self.width), 0)

    def assign_units(
        self, work: UnitOfWork, commands: Sequence[ReportAndAssign]
    ) -> list[list[Assignment]]:
        """Serve all the commands with one draw. A known unit gets its assignment again."""
        served: list[list[Assignment]] = [[] for _ in commands]
        if not (commands and work.definition.serves_known_units(work.state.status)):
            return served
        limit = 0 if work.state.status == "paused" else self.get_remaining_capacity(work)
        version = self.get_allocation_version(work.state)
        new: list[Assignment] = []
        key_names: list[str] = []
        for command, assignments in zip(commands, served, strict=True):
            for unit in command.units:
                assignment = None if unit is None else work.rows.by_unit.get(unit)
                if assignment is None:
                    if len(key_names) == limit:
                        continue
                    position = work.reserve_positions(self.width)[0]
                    assignment = Assignment(position, 0, work.now, unit, version)
                    work.rows.save_assignment(assignment)
                    new.append(assignment)
                    key_names.append(command.by)
                assignments.append(assignment)
        if new:
            work.open_assignments(self.draw_arms(work, new))
        for assignment, by in zip(new, key_names, strict=True):
            work.append_entry(by, "assigned", identify_assignment(work, assignment))
        return served

    def draw_arms(self, work: UnitOfWork, new: list[Assignment]) -> list[Assignment]:
        """Sets the arms of the newest assignments. Returns a row for each of their positions."""
        state, streams = work.state, work.definition.streams
        positions = range(new[0].position, state.last_position + 1)
        arms = self.procedure.sampler.draw_arms(state.procedure, state.observed, streams, positions)
        for assignment, arm in zip(new, arms[0].tolist(), strict=True):
            assignment.arm = arm
        return new

    def build_response(self, test: LiveTest, assignments: Sequence[Assignment]) -> Json:
        response: Json = {"assignments": [summarize_assignment(test, each) for each in assignments]}
        if len(assignments) == 1:
            response["payload"] = test.design.arms[assignments[0].arm].payload
        elif not assignments and (arm := get_fallback_arm(test)):
            response |= {"arm": arm, "payload": test.definition.get_payload(arm)}
        return response

    def recheck_response(self, test: LiveTest, response: Json) -> Json:
        """The fields to replace in a response that may have been stored earlier."""
        return {}

    def parse_correction(self, target: Assignment, request: Json) -> list[SufficientStats]:
        """The new statistics of each position that `target` holds."""
        if "results" in request:
            raise ValidationError("Give a value: results are for a test of searches.", ["results"])
        if "value" in request and target.stats.n > 1:
            message = (
                f"This position holds {target.stats.n:.0f} outcomes. Give their count and sum."
            )
            raise ValidationError(message, ["value"])
        family = self.procedure.hypotheses.family
        return [compute_stats(family, request | {"mode": "increment"}, EMPTY)]

    def format_values(self, parts: list[Assignment]) -> Json:
        stats = parts[0].stats
        if parts[0].state == "group" and stats.n != 1:
            return {"count": int(stats.n), "sum": stats.total}
        return {"value": stats.total if stats.n else None}

    def correct_running_totals(
        self, work: UnitOfWork, group: Assignment, new: SufficientStats, request: Json
    ) -> None:
        """Before a group changes, or the next cumulative report would repeat the correction."""

    def on_correction(self, work: UnitOfWork, assignment: Assignment) -> None: ...

    def validate_voiding(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        if any(each.state == "pooled" for each in assignments):
            raise ConflictError("One of these was settled by totals, so its own value is unknown.")

    def on_drop(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        """They were cancelled or voided."""
