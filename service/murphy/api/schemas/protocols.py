"""A request for a dose trial's protocol tables, and its response."""

from itertools import accumulate
from operator import mul
from typing import Any

from marshmallow import Schema, ValidationError, validates

from murphy.api.schemas import output
from murphy.api.schemas.fields import Array, InputSchema, Int, Number, Text

MAX_DOSES = 100
MAX_TABLE_ROWS = 500
MAX_COHORTS = 8
MAX_COHORT_SIZE = 20
MAX_PATHS = 2000


class ProtocolRequest(InputSchema):
    target = Number("The toxicity rate to aim for.", 0.05, 0.6, required=True)
    doses = Int("How many doses there are.", 1, MAX_DOSES, required=True)
    patients = Int("The rows of the boundary table.", 1, MAX_TABLE_ROWS, load_default=36)
    history = Text("The cohorts so far, such as `1NNN 2NTN`.", load_default="")
    cohort_sizes = Array(
        Int(None, 1, MAX_COHORT_SIZE),
        f"The next cohorts, by default two of 3. They may give at most {MAX_PATHS:,} paths.",
        0,
        MAX_COHORTS,
        load_default=lambda: [3, 3],
    )

    @validates("cohort_sizes")
    def _check_path_count(self, sizes: list[int], **_: Any) -> None:
        paths = sum(accumulate((size + 1 for size in sizes), mul))
        if paths > MAX_PATHS:
            raise ValidationError(
                f"These give up to {paths:,} paths, and the limit is {MAX_PATHS:,}. "
                "Give fewer or smaller cohorts."
            )


class DoseBoundary(Schema):
    """The toxicities among the patients at the current dose that call for each step."""

    patients = output.Integer()
    escalate_at_most = output.Integer()
    deescalate_at_least = output.Integer()
    eliminate_at_least = output.Integer("Null if no count would.", nullable=True)


class DosePath(Schema):
    """Doses are numbered from 1."""

    cohorts = output.String("Written as a history.")
    next_dose = output.Integer("Null if the trial stops for safety.", nullable=True)
    closed_from = output.Integer("The lowest eliminated dose.", nullable=True)
    selected_dose = output.Integer("If the trial ended here.", nullable=True)


class Protocol(Schema):
    escalation_rate = output.Float("Go up at an observed toxicity rate up to this.")
    deescalation_rate = output.Float("Go down at one over this.")
    boundaries = output.NestedList(DoseBoundary)
    now = output.Nested(DosePath, "After the history.")
    paths = output.NestedList(DosePath, "What may follow the history, depth first.")
