"""Stopping rules whose evidence is too slow to compute within a request."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from murphy.json_values import Json
from murphy.procedures.interfaces import Hypotheses, Procedure, ProcedureState, StoppingRule
from murphy.stats.arrays import Bools
from murphy.stats.observations import Observations

# Whether a review would give a verdict, from the factor by which the data has grown, and the number
# of standard errors by which the estimates have moved in the verdict's favour.
type VerdictPredictor = Callable[[float, float], bool]


class ReviewedRule[H: Hypotheses](StoppingRule[H]):
    """Evaluates the result of the latest review. state["reviews"] counts them."""

    @abstractmethod
    def is_review_due(self, state: ProcedureState, observed: Observations, is_last: bool) -> Bools:
        """With `is_last`, whether a review could find anything new."""

    @abstractmethod
    def extrapolate_review(self, state: ProcedureState, observed: Observations) -> VerdictPredictor:
        """For a single run's forecast, so it must be fast."""

    @abstractmethod
    def run_review(self, state: ProcedureState, observed: Observations) -> ProcedureState:
        """The arrays of a single run's state to replace. It runs in another process."""

    @abstractmethod
    def build_findings(self, state: ProcedureState) -> Json:
        """The latest review's result, for the status, the log and the decision."""


@dataclass(frozen=True)
class ReviewedProcedure(Procedure):
    rule: ReviewedRule[Any]

    def upgrade_state(self, earlier: ProcedureState) -> ProcedureState:
        return earlier
