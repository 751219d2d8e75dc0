"""A dose trial's outcomes. A toxicity counts when it is reported, however late."""

from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import ReportAndAssign
from murphy.engine.policies.cohort.patient_updates import (
    apply_overdose_rule,
    get_patient,
    sync_outcome,
)
from murphy.engine.reports import Report
from murphy.engine.repository import EMPTY, Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError
from murphy.json_values import Json


class TrialReport(Report):
    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        self._toxicities: dict[Assignment, bool] = {}
        self._first_reports: dict[Assignment, Json] = {}
        super().__init__(work, command)

    def _validate_toxicity(self, index: int, outcome: Json) -> None:
        if "arm" in outcome:
            raise self._build_error(index, "arm", "Name the patient's `assignment` or `unit`.")

    def _reject_blinded_probe(self, index: int, outcome: Json) -> None:
        """A toxicity must be accepted even if the value is on record."""
        if "value" in outcome:
            super()._reject_blinded_probe(index, outcome)

    def _stage_named(self, index: int, outcome: Json) -> None:
        assignment = self._find_assignment(index, outcome)
        is_new = "toxicity" in outcome and self._stage_toxicity(assignment, index, "toxicity")
        duplicates = self._duplicates
        if "value" in outcome:
            try:
                self._stage_value(assignment, index, self._compute_stats(index, EMPTY))
            except ConflictError as conflict:
                raise ConflictError(
                    "This patient has another value, so nothing was recorded. Send any toxicity "
                    "alone, and correct the value.",
                    conflict.field_errors[0][0],
                ) from None
        else:
            self._duplicates += 1
        if is_new:
            self._duplicates = duplicates

    def _stage_toxicity(self, assignment: Assignment, index: int, field: str) -> bool:
        """Whether it is new. A toxicity may follow a report of none, but never the reverse."""
        toxic = bool(self._command.outcomes[index][field])
        stored = get_patient(self._work, assignment)["toxicity"]
        known = self._toxicities.get(assignment, stored)
        is_alarm = toxic and field == "toxicity"
        if known == toxic and (is_alarm or not self._command.is_blinded):
            # A blinded caller gets the same response whatever was on record.
            return self._command.is_blinded
        if known is not None and not is_alarm:
            message = (
                "Correct it, with a reason" if known else 'Send "toxicity": true for a late one'
            )
            raise ConflictError(
                f"This patient has another toxicity on record. {message}.",
                self._command.locate(index, field),
            )
        self._toxicities[assignment] = toxic
        return True

    def apply_outcomes(self) -> Json:
        work, counts = self._work, super().apply_outcomes()
        revised = []
        for assignment in sorted(self._toxicities, key=lambda each: each.position):
            patient, toxic = get_patient(work, assignment), self._toxicities[assignment]
            if patient["toxicity"] is not None:
                revised.append(patient["arm"])
            if first := self._first_reports.get(assignment):
                outcome = {name: each for name, each in first.items() if name != "toxicity"}
                data = self._format_entry(assignment, outcome | {"value": float(toxic)})
                work.append_entry(self._command.by, "outcome", data)
            else:
                change = {"toxicity": toxic, "was": patient["toxicity"]}
                work.append_entry(
                    self._command.by, "toxicity", identify_assignment(work, assignment) | change
                )
            patient["toxicity"] = toxic
            sync_outcome(work, assignment)
        if self._toxicities:
            apply_overdose_rule(work, revised)
        return counts


class DoseFindingReport(TrialReport):
    """The value is the toxicity."""

    def _stage_named(self, index: int, outcome: Json) -> None:
        assignment = self._find_assignment(index, outcome)
        if "value" in outcome:
            value = self._compute_stats(index, EMPTY).total
            if outcome.get("toxicity", value) != value:
                message = "Here the value is the toxicity. Give one."
                raise self._build_error(index, "toxicity", message)
        field = "toxicity" if "toxicity" in outcome else "value"
        if not self._stage_toxicity(assignment, index, field):
            self._duplicates += 1
        elif get_patient(self._work, assignment)["toxicity"] is None:
            self._first_reports[assignment] = outcome
