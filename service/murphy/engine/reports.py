"""Validating and applying a report, atomically. This part takes outcomes of named assignments."""

from hashlib import sha256

from murphy.engine.commands import ReportAndAssign
from murphy.engine.repository import EMPTY, Assignment, Receipt
from murphy.engine.summands import cap_sum, find_summand_error
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.values import compute_stats
from murphy.engine.windows import get_default_stats, is_in_time
from murphy.errors import ConflictError, ValidationError
from murphy.json_values import Json, format_timestamp
from murphy.stats.sufficient_stats import SufficientStats


def get_receipt_key(outcome: Json) -> str:
    return f"outcome {outcome['id']}"


class Report:
    """Construction validates and stages every outcome. `apply_outcomes` then cannot fail."""

    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        self._work = work
        self._command = command
        self._family = work.definition.hypotheses.family
        self._sums_repeats = work.design.outcome.repeat == "sum"
        self._defers_cap = self._sums_repeats and work.ingestion.caps_sum_at_expiry
        self._default_stats = get_default_stats(work.design.outcome)
        self._duplicates = 0
        self._masked_late_count = 0  # duplicates that a blinded caller is told are late
        self._late: list[Json] = []
        self._late_by_assignment: list[tuple[Assignment, Json]] = []
        self._receipts: dict[str, Receipt] = {}
        self._settled: dict[Assignment, tuple[SufficientStats, Json]] = {}
        self._revised: dict[Assignment, tuple[SufficientStats, Json]] = {}
        self._summands: list[tuple[Assignment, Json]] = []
        # Left for `ArmReport`. The other kinds of report reject them.
        self._arm_only: list[int] = []

        for index, outcome in enumerate(command.outcomes):
            self._validate_toxicity(index, outcome)
            self._validate_form(index, outcome)
            if "id" in outcome and self._is_duplicate(index, outcome):
                self._duplicates += 1
                continue
            if command.is_blinded:
                self._reject_blinded_probe(index, outcome)
            if "arm" in outcome:
                self._arm_only.append(index)
            else:
                self._stage_named(index, outcome)

    def _validate_toxicity(self, index: int, outcome: Json) -> None:
        if "toxicity" in outcome:
            raise self._build_error(
                index, "toxicity", "Remove this: the design has no safety.target."
            )

    def _validate_form(self, index: int, outcome: Json) -> None:
        if "results" in outcome:
            raise self._build_error(
                index, "results", 'Give a `value`. Results need question.mode "searches".'
            )

        if self._sums_repeats and "arm" in outcome and "allocation" not in outcome:
            raise self._build_error(index, "arm", "This test sums by unit. Name the `unit`.")

    def _reject_blinded_probe(self, index: int, outcome: Json) -> None:
        """Whether one of these is accepted would tell a blinded caller what is stored."""
        if "arm" in outcome and self._work.design.assigned_by != "caller":
            raise self._build_error(
                index, "arm", "In a blinded test, name the `assignment` or `unit`."
            )
        if outcome.get("mode") == "cumulative":
            raise self._build_error(index, "mode", 'In a blinded test, use the mode "increment".')
        by_id = "assignment" in outcome and not self._sums_repeats
        assignment = self._find_assignment(index, outcome) if by_id else None
        if (
            assignment
            and assignment.state in ("settled", "unused")
            and not self._is_masked(assignment, outcome)
        ):
            raise ConflictError(
                "This is already settled.", self._command.locate(index, "assignment")
            )

    def _stage_named(self, index: int, outcome: Json) -> None:
        stats = self._parse_value(index)
        self._stage_value(self._find_assignment(index, outcome), index, stats)

    def _parse_value(self, index: int) -> SufficientStats:
        """Of an outcome that names an assignment or unit."""
        if not self._defers_cap:
            return self._compute_stats(index, EMPTY)
        value = self._command.outcomes[index]["value"]
        if error := find_summand_error(self._family, value):
            raise self._build_error(index, "value", error)
        return SufficientStats(1.0, value)

    def _build_error(self, index: int, name: str, detail: str) -> ValidationError:
        return ValidationError(detail, self._command.locate(index, name))

    def _compute_stats(self, index: int, previous: SufficientStats) -> SufficientStats:
        try:
            return compute_stats(self._family, self._command.outcomes[index], previous)
        except ValidationError as error:
            (name,), detail = error.field_errors[0]
            raise self._build_error(index, str(name), detail) from None

    def _is_duplicate(self, index: int, outcome: Json) -> bool:
        # A retry may stamp a new `at`.
        content = sorted(
            (name, sorted(value.items()) if name == "results" else value)
            for name, value in outcome.items()
            if name != "at"
        )
        fingerprint = sha256(repr(content).encode()).hexdigest()[:32]
        key = get_receipt_key(outcome)
        earlier = self._receipts.get(key) or self._work.receipts.get(key)
        author = {"by": self._command.by} if self._work.design.blinded else None
        if earlier is None:
            self._receipts[key] = Receipt(fingerprint, author)
        elif self._command.is_blinded and earlier.response != author:
            # Comparing the content would confirm a guess. Release 0.1.0 stored no author.
            if earlier.response is not None:
                raise ConflictError(
                    "This id was used by another API key. If it was for this outcome, that is "
                    "recorded: leave it out. Otherwise give this outcome its own id.",
                    self._command.locate(index, "id"),
                )
        elif earlier.fingerprint != fingerprint:
            raise ConflictError(
                "This id was used for a different outcome. Give each outcome its own id.",
                self._command.locate(index, "id"),
            )
        return earlier is not None

    def _find_assignment(self, index: int, outcome: Json) -> Assignment:
        if "unit" in outcome:
            if found := self._work.rows.by_unit.get(outcome["unit"]):
                return found
            raise self._build_error(
                index, "unit", "This unit has no assignment. Ask for its arm before reporting."
            )
        if found := self._work.find_assignment(outcome["assignment"]):
            return found
        raise self._build_error(
            index, "assignment", "This test has no such assignment. Use an id that it gave out."
        )

    def _stage_value(self, assignment: Assignment, index: int, stats: SufficientStats) -> None:
        outcome = self._command.outcomes[index]
        if self._sums_repeats and assignment.state == "settled":
            self._stage_late(assignment, outcome)
        elif assignment in self._settled or assignment.state in ("settled", "pooled"):
            self._stage_repeat(assignment, index, stats)
        elif assignment.state != "open" or not is_in_time(self._work, assignment, outcome):
            self._stage_late(assignment, outcome)
        elif self._sums_repeats:
            self._summands.append((assignment, outcome))
        else:
            self._settled[assignment] = stats, outcome

    def _stage_repeat(self, assignment: Assignment, index: int, stats: SufficientStats) -> None:
        """For an assignment that is settled, by this report or an earlier one."""
        outcome = self._command.outcomes[index]
        staged = self._revised.get(assignment) or self._settled.get(assignment)
        earlier = staged[0] if staged else assignment.stats
        is_revision = earlier == self._default_stats and self._may_revise(outcome, stats)
        if not is_revision and self._mask_as_late(assignment, outcome):
            return
        if assignment.state == "pooled" or (earlier != stats and "unit" not in outcome):
            raise ConflictError(
                "This assignment is already settled with another value, or by totals. "
                "Ask for a new assignment for each observation.",
                self._command.locate(index, "value"),
            )
        if not is_revision:
            # A blinded caller must not learn whether the stored value is the default.
            self._duplicates += not (self._command.is_blinded and self._may_revise(outcome, stats))
        elif is_in_time(self._work, assignment, outcome):
            self._revised[assignment] = stats, outcome
        else:
            self._stage_late(assignment, outcome)

    def _is_masked(self, assignment: Assignment, outcome: Json) -> bool:
        """To a blinded caller, a settled assignment must respond as an expired one does."""
        is_blinded = self._command.is_blinded and self._work.ingestion.masks_expiry
        return is_blinded and not is_in_time(self._work, assignment, outcome)

    def _mask_as_late(self, assignment: Assignment, outcome: Json) -> bool:
        if not self._is_masked(assignment, outcome):
            return False
        self._masked_late_count += 1
        self._release_id(assignment, outcome)
        return True

    def _may_revise(self, outcome: Json, stats: SufficientStats) -> bool:
        """Whether the outcome would replace a reported default."""
        is_allowed = self._work.ingestion.revises_default and "unit" in outcome
        return is_allowed and self._default_stats not in (None, stats)

    def _stage_late(self, assignment: Assignment, outcome: Json) -> None:
        self._late.append(self._format_entry(assignment, outcome))
        self._late_by_assignment.append((assignment, outcome))
        self._release_id(assignment, outcome)

    def _release_id(self, assignment: Assignment, outcome: Json) -> None:
        """Of a late outcome that may yet be sent again, with an `at` inside the window."""
        is_revisable = assignment.state == "settled" and not self._sums_repeats
        resent = {"at": assignment.assigned_at}
        if "id" in outcome and (
            assignment.state == "open"
            or (is_revisable and is_in_time(self._work, assignment, resent))
        ):
            del self._receipts[get_receipt_key(outcome)]

    def _format_entry(self, assignment: Assignment, outcome: Json) -> Json:
        names = {
            "assignment": self._work.definition.format_assignment_id(assignment.position),
            "arm": self._work.policy.get_arm_id(assignment.arm),
        }
        return names | format_logged_outcome(outcome)

    def apply_outcomes(self) -> Json:
        work, by = self._work, self._command.by
        self._count_staged()
        for outcome in self._late:
            work.append_entry(by, "late", outcome)
        work.state.late += len(self._late)
        for monitor in work.monitors if self._late else ():
            monitor.on_late(work, self._late_by_assignment)
        late_count = len(self._late) + self._masked_late_count
        accepted = len(self._command.outcomes) - self._duplicates - late_count
        return {"accepted": accepted, "duplicates": self._duplicates, "late": late_count}

    def _count_staged(self) -> None:
        work, by = self._work, self._command.by
        work.receipts.update(self._receipts)
        for assignment, (stats, outcome) in self._settled.items():
            assignment.state, assignment.stats = "settled", stats
            work.append_entry(
                by,
                "outcome",
                self._format_entry(assignment, outcome) | format_added_stats(outcome, stats),
            )
        work.close_assignments(list(self._settled))
        for assignment, outcome in self._summands:
            # It counts once, as one value, when its window ends.
            total = assignment.stats.total + outcome["value"]
            total = total if self._defers_cap else cap_sum(self._family, total)
            assignment.stats = SufficientStats(1.0, total)
            work.rows.save_assignment(assignment)
            work.append_entry(by, "added", self._format_entry(assignment, outcome))
        if self._revised:
            self._count_revised()

    def _count_revised(self) -> None:
        work, assignments = self._work, list(self._revised)
        work.uncount_assignments(assignments)
        for assignment, (stats, outcome) in self._revised.items():
            data = self._format_entry(assignment, outcome) | {"was": assignment.stats.total}
            work.append_entry(self._command.by, "revised", data)
            assignment.stats = stats
        work.recount_assignments(assignments)


def format_added_stats(outcome: Json, stats: SufficientStats) -> Json:
    """What totals added, which cumulative ones do not state."""
    return {} if "value" in outcome else {"added": stats._asdict()}


def format_logged_outcome(outcome: Json) -> Json:
    return outcome | {"at": format_timestamp(outcome["at"])} if "at" in outcome else outcome
