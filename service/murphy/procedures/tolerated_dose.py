"""Which dose has toxicity nearest the target? An estimate at a fixed size, with no error bound."""

import numpy as np

from murphy import log_messages
from murphy.design import Design, Question
from murphy.doses import DOSE_DESIGNS
from murphy.doses.safety import DoseRecords
from murphy.errors import ValidationError
from murphy.json_values import format_number
from murphy.procedures.cohorts import CohortProcedure, add_safety_rules
from murphy.procedures.interfaces import (
    Evaluation,
    Hypotheses,
    Intervals,
    Procedure,
    ProcedureState,
    StoppingRule,
)
from murphy.procedures.samplers import UniformSampler
from murphy.stats.arrays import Floats, Ints
from murphy.stats.evidence import Mixture
from murphy.stats.observations import Observations


class ToleratedDoseQuestion(Question, frozen=True, tag="tolerated_dose"):
    verdicts = ("dose_selected", "no_tolerated_dose")
    samplers = tuple(DOSE_DESIGNS)

    target: float

    def get_toxicity_target(self) -> float:
        return self.target


class ToleratedDoseHypotheses(Hypotheses):
    def __init__(self, design: Design[ToleratedDoseQuestion], version: int) -> None:
        super().__init__(design, version)
        self.target, self.size = design.question.target, design.stopping.max_observations or 0
        if design.outcome.family != "bernoulli":
            raise ValidationError("A toxicity is 0 or 1: use bernoulli.", ["outcome", "family"])
        if design.outcome.default != "missing":
            message = 'An unreported toxicity has no default: use "missing".'
            raise ValidationError(message, ["outcome", "default"])
        if self.epsilon:
            raise ValidationError("Remove this: tolerated_dose has no tolerance.", ["epsilon"])
        if design.stopping.rule != "mixture" or design.stopping.expected_effect:
            message = "Remove rule and expected_effect: the size is fixed."
            raise ValidationError(message, ["stopping"])

    def describe_question(self) -> str:
        return (
            f"Which of {len(self.arms)} doses has toxicity nearest {format_number(self.target)}, "
            f"as estimated from at most {self.size:,} patients, with no error bound?"
        )

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        if verdict == "no_tolerated_dose":
            return log_messages.NO_DOSE_CLAIM
        return log_messages.DOSE_CLAIM.format(arm=answer, target=self.target)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        if verdict == "no_tolerated_dose":
            return bool(means[0] <= self.target)
        distances = abs(means - self.target)
        return not np.isclose(distances[answer], distances.min())


class FixedSizeRule(StoppingRule[ToleratedDoseHypotheses]):
    """No evidence ends the trial early. Progress is the share of its patients evaluated."""

    guarantee = "none"

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        progress = observed.seen.n.sum(axis=-1) / self.hypotheses.size
        return Evaluation.from_progress(np.minimum(progress, 1))

    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        mixture = Mixture(self.hypotheses.family, self.hypotheses.target)
        return Intervals.from_mixture(mixture, self.hypotheses.delta, observed)


class DoseFindingProcedure(CohortProcedure):
    """The outcome is the toxicity. The dose design chooses every dose, and selects the last."""

    def choose_next_dose(self, records: DoseRecords, *_: object) -> Ints:
        return self.safety.follow_design(records)


def build_procedure(design: Design[ToleratedDoseQuestion], version: int) -> Procedure:
    procedure = Procedure(UniformSampler(), FixedSizeRule(ToleratedDoseHypotheses(design, version)))
    return add_safety_rules(procedure, DoseFindingProcedure, design.sampling.rule)
