"""How a live test applies its stopping rule, and how it ends without a verdict."""

from murphy.engine.decisions import decide_inconclusive
from murphy.engine.projection import Projection, StatsProjection
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.procedures.interfaces import NONE, Evaluation, Procedure, ProcedureState, StoppingRule
from murphy.stats.observations import Observations


class Evaluator[P: Procedure = Procedure]:
    """By default the rule reads only the sufficient statistics, and the maximum ends the test."""

    def __init__(self, procedure: P) -> None:
        self.procedure = procedure

    def get_rule(self, test: LiveTest) -> StoppingRule:
        """The rule that would give a verdict now."""
        return self.procedure.rule

    def preempt_evaluation(self, work: UnitOfWork) -> bool:
        """Runs first, even in a pause. True skips the evaluation."""
        return False

    def evaluate_evidence(self, work: UnitOfWork, state: ProcedureState) -> Evaluation:
        return self.procedure.rule.evaluate_evidence(state, work.state.observed)

    def confirm_evaluation(self, work: UnitOfWork, evaluation: Evaluation) -> bool:
        """Runs after every evaluation. False keeps it from binding."""
        return True

    def end_if_exhausted(self, work: UnitOfWork, is_binding: bool) -> None:
        """After an evaluation that gave no verdict."""
        if is_binding and work.is_full:
            decide_inconclusive(work, "max_observations")

    def build_details(self, test: LiveTest) -> Json:
        return self.procedure.rule.build_details(test.state.procedure, test.state.observed)

    def build_findings(self, test: LiveTest) -> Json:
        """Further fields of the status and of a verdict."""
        return {}

    def create_projection(self, test: LiveTest, observed: Observations) -> Projection:
        """For the forecast. Override it if the rule reads data that is not in `observed`."""
        return StatsProjection(test, observed, self.procedure.rule, test.state.procedure)

    def recheck_decision(self, test: LiveTest, decision: Json) -> bool | None:
        """Whether the revised data gives the same verdict. None while that is unknown."""
        rule = self.get_rule(test)
        return self.matches_decision(test, test.state.procedure | rule.create_state(1), decision)

    def matches_decision(self, test: LiveTest, scratch: ProcedureState, decision: Json) -> bool:
        hypotheses = self.procedure.hypotheses
        evaluation = self.get_rule(test).evaluate_evidence(scratch, test.state.observed)
        verdict, answer = evaluation.verdict.item(), evaluation.answer.item()
        arm = None if answer == NONE else hypotheses.answers[answer]
        is_same = verdict != NONE and hypotheses.verdicts[verdict] == decision["verdict"]
        return is_same and decision["arm"] in (None, arm)
