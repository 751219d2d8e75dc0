"""What `best_arm` and `beats_control` share, whoever assigns the arms."""

from abc import abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from murphy.design import Design, Question
from murphy.errors import ValidationError
from murphy.json_values import Json, nullify_infinite
from murphy.procedures.interfaces import Hypotheses, Intervals, ProcedureState, StoppingRule
from murphy.procedures.validation import require_epsilon_in_range, require_mixture_rule
from murphy.stats.arrays import ABOVE, BELOW, Bools, Floats, Side
from murphy.stats.evidence import Mixture
from murphy.stats.observations import Observations

MAX_ARMS = 200
# The weight of the bet on `stopping.expected_effect`.
EXPECTED_EFFECT_SHARE = 0.9


class ComparisonQuestion(Question, frozen=True):
    samplers = ("murphy", "uniform", "fixed")

    goal: Literal["max", "min"] = "max"
    control: str | None = None

    def get_control(self) -> str | None:
        return self.control


def is_allocated(design: Design) -> bool:
    """Whether every assignment is an independent draw from a published allocation."""
    return design.assigned_by == "service" and not design.is_guarded


def tests_pooled_means(design: Design, version: int) -> bool:
    return design.is_guarded or (design.assigned_by == "caller" and version == 1)


class ComparisonHypotheses(Hypotheses):
    """A score is a mean times `side`, so that higher is better."""

    def __init__(self, design: Design, version: int) -> None:
        if not 2 <= len(design.arms) <= MAX_ARMS:
            raise ValidationError(f"Give from 2 to {MAX_ARMS} arms to compare.", ["arms"])
        super().__init__(design, version)
        self.side: Side = BELOW if design.question.goal == "min" else ABOVE
        self.span = self.family.high - self.family.low
        self.effect = design.stopping.expected_effect
        if (control := design.question.control) is not None:
            if control not in self.arms:
                raise ValidationError("Give the id of one of the arms.", ["question", "control"])
            self.control = self.arms.index(control)
        require_mixture_rule(design, "To compare arms")
        require_epsilon_in_range(design, self.family)
        if self.effect and self.effect > self.span:
            raise ValidationError(
                "Give at most the outcomes' range: 0.02 for two points of a rate.",
                ["stopping", "expected_effect"],
            )
        self.split = self._compute_split()
        self.min_shares = self._compute_min_shares()

    def _compute_split(self) -> Floats | None:
        """The arms' shares of traffic, if they never change."""
        sampling, path = self.design.sampling, ["sampling", "weights"]
        if (sampling.weights is not None) != (sampling.rule == "fixed"):
            raise ValidationError('Give weights together with the rule "fixed", or neither.', path)
        if sampling.rule == "murphy":
            return None
        weights = dict.fromkeys(self.arms, 1.0) if sampling.weights is None else sampling.weights
        if unknown := [arm for arm in weights if arm not in self.arms]:
            raise ValidationError("This is not one of the arms. Remove it.", [*path, unknown[0]])
        if missing := [arm for arm in self.arms if arm not in weights]:
            raise ValidationError(f"Give every arm a weight: {missing[0]} has none.", path)
        shares = np.array([weights[arm] for arm in self.arms], float)
        return shares / shares.sum()

    def _compute_min_shares(self) -> Floats:
        sampling = self.design.sampling
        shares = np.full(len(self.arms), sampling.min_share or 0.0)
        if sampling.min_control_share is not None:
            path = ["sampling", "min_control_share"]
            if self.control is None:
                raise ValidationError("Name a control in the question, or remove this.", path)
            shares[self.control] = max(shares[self.control], sampling.min_control_share)
        elif sampling.min_share is not None:
            path = ["sampling", "min_share"]
        else:
            return shares
        if self.split is not None or not is_allocated(self.design):
            message = 'Remove this: it applies only when the service assigns by the rule "murphy".'
            raise ValidationError(message, path)
        if shares.sum() > 1 + 1e-12:
            raise ValidationError("Lower the minimum shares: together they exceed 1.", path)
        return shares

    def create_arm_mixture(self) -> Mixture:
        return Mixture(self.family, self.family.default_level)


class Lifts(NamedTuple):
    """Each arm's score minus the control's, in a single run."""

    estimate: Floats  # NaN where there is none
    lower: Floats
    upper: Floats


class ComparisonRule[H: ComparisonHypotheses](StoppingRule[H]):
    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        mixture = self.hypotheses.create_arm_mixture()
        return Intervals.from_mixture(mixture, self.hypotheses.delta, observed)

    @abstractmethod
    def compute_lifts(self, state: ProcedureState, observed: Observations) -> Lifts: ...

    def find_active_arms(self, state: ProcedureState) -> Bools:
        """The arms that have not been ruled out."""
        return state["live"]

    def build_details(self, state: ProcedureState, observed: Observations) -> Json:
        side, span, control = self.hypotheses.side, self.hypotheses.span, self.hypotheses.control
        arms: list[Json] = [{"ruled_out": not each} for each in self.find_active_arms(state)[0]]
        if control is None:
            return {"arms": arms}
        estimate, *bounds = self.compute_lifts(state, observed)
        lower, upper = np.sort(side * np.clip(bounds, -span, span), axis=0)
        columns = np.array([np.clip(side * estimate, lower, upper), lower, upper]) + 0.0
        for index, (arm, column) in enumerate(zip(arms, columns.T.tolist(), strict=True)):
            lift, *interval = nullify_infinite(column)
            if index != control:
                arm.update(lift=lift, lift_interval=interval)
        return {"arms": arms}
