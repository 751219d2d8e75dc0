"""A cell: a question, an assigner, a form and a distribution, with the scenarios that test it."""

from copy import replace
from dataclasses import dataclass

from benchmarks.calibration.distributions import Distribution
from benchmarks.calibration.forms import FORMS, Increments
from benchmarks.calibration.questions import QUESTIONS
from benchmarks.calibration.simulation import Scenario, Schedule

DELTA = 0.05  # the default, which no design overrides

_TOTALS = Schedule(horizon=4000, growth=0.4)
_VALUES = Schedule(horizon=500, growth=0.4)
_ALTERNATIVE = Schedule(horizon=1500, interim_sizes=())
_SINGLE_COUNT = 40


@dataclass(frozen=True)
class Cell:
    name: str
    boundary: Scenario | None = None
    alternative: Scenario | None = None
    reference: Scenario | None = None  # the denominator of the size ratio
    max_size_ratio: float | None = None
    min_decided_share: float | None = None
    max_fault_rate: float = DELTA
    run_fraction: float = 1.0  # of the requested runs, for an expensive cell

    def list_scenarios(self) -> list[Scenario]:
        return [each for each in (self.boundary, self.alternative, self.reference) if each]


def build_cell(
    question: str, assigner: str, form: str, data: Distribution, schedule: Schedule | None = None
) -> Cell:
    """`schedule` is for the boundary. All alternatives share one, so that sizes are comparable."""
    name = f"{question}/{assigner}/{form}/{data.name}"
    if schedule is None:
        schedule = _TOTALS if issubclass(FORMS[form], Increments) else _VALUES
        if FORMS[form].has_single_values and not question.startswith("dose"):
            schedule = replace(schedule, single_count=_SINGLE_COUNT)
    design, boundary, alternative = QUESTIONS[question](data)
    clean = data.clean or data
    clean_design, _, clean_means = QUESTIONS[question](clean)
    clean_form = "patients" if form == "patients" else "values"
    clean_name = f"{question}/service/{clean_form}/{clean.name}:alternative"
    return Cell(
        name,
        Scenario(f"{name}:boundary", design, boundary, data, assigner, form, schedule),
        Scenario(f"{name}:alternative", design, alternative, data, assigner, form, _ALTERNATIVE),
        Scenario(clean_name, clean_design, clean_means, clean, "service", clean_form, _ALTERNATIVE),
    )
