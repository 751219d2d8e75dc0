"""The policies that run each kind of procedure."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from murphy.engine.ingestion_rules import CURRENT_RULES, VERSION_1_RULES, IngestionRules
from murphy.engine.policies import allocation, periods, review, search
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.cohort.assignment import CohortPolicy, DoseFindingPolicy
from murphy.engine.policies.cohort.evaluators import CohortEvaluator, DoseFindingEvaluator
from murphy.engine.policies.cohort.monitor import SafetyMonitor
from murphy.engine.policies.cohort.patient_registry import TrialState
from murphy.engine.policies.cohort.withdrawals import WithdrawalMonitor
from murphy.engine.policies.evaluator import Evaluator
from murphy.engine.policies.lateness import LatenessMonitor
from murphy.engine.policies.monitor import Monitor, StatefulMonitor
from murphy.engine.policies.partial_revisions import TotalsCorrectionMonitor, UnitRevisionMonitor
from murphy.engine.policies.period_reports import PeriodPolicy
from murphy.engine.policies.restore import RestoreMonitor
from murphy.engine.policies.sample_ratio import (
    DeclaredSplitMonitor,
    DeclaredSplitPolicy,
    SampleRatioState,
)
from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.best_move import BestMoveQuestion
from murphy.procedures.best_strategy import SearchProcedure
from murphy.procedures.cohorts import CohortProcedure
from murphy.procedures.comparison import ComparisonQuestion
from murphy.procedures.interfaces import Procedure
from murphy.procedures.periods import PeriodProcedure
from murphy.procedures.pooled_means import DeclaredSplitProcedure
from murphy.procedures.reviews import ReviewedProcedure
from murphy.procedures.tolerated_dose import DoseFindingProcedure


class Policies(NamedTuple):
    assignment: AssignmentPolicy[Any]
    evaluator: Evaluator[Any]
    monitors: tuple[Monitor, ...] = ()
    parts: tuple[type, ...] = ()  # the dataclasses of the state that they own
    ingestion: IngestionRules = CURRENT_RULES


def _build_period_policies(procedure: PeriodProcedure) -> Policies:
    monitors: tuple[Monitor, ...] = (periods.PeriodMonitor(procedure),)
    parts: tuple[type, ...] = (periods.PeriodState,)
    if (split := procedure.rule.hypotheses.split) is not None:
        monitors, parts = (*monitors, DeclaredSplitMonitor(split)), (*parts, SampleRatioState)
    evaluator = periods.PeriodEvaluator(procedure)
    return Policies(PeriodPolicy(procedure), evaluator, monitors, parts)


_POLICIES: dict[type[Procedure], Callable[[Any], Policies]] = {
    Procedure: lambda each: Policies(AssignmentPolicy(each), Evaluator(each)),
    DeclaredSplitProcedure: lambda each: Policies(
        DeclaredSplitPolicy(each),
        Evaluator(each),
        (DeclaredSplitMonitor(each.split),),
        (SampleRatioState,),
    ),
    AllocationProcedure: lambda each: Policies(
        allocation.AllocationPolicy(each),
        allocation.AllocationEvaluator(each),
        (allocation.ScoreMonitor(each), allocation.AllocatedSampleRatioMonitor()),
        (allocation.AllocationState, SampleRatioState),
    ),
    PeriodProcedure: _build_period_policies,
    ReviewedProcedure: lambda each: Policies(
        review.ReviewedPolicy(each),
        review.ReviewEvaluator(each),
        (review.ReviewMonitor(each.rule),),
        (review.ReviewState,),
    ),
    SearchProcedure: lambda each: Policies(
        search.SearchPolicy(each),
        review.ReviewEvaluator(each),
        (review.ReviewMonitor(each.rule),),
        (review.ReviewState, search.SearchState),
    ),
    CohortProcedure: lambda each: Policies(
        CohortPolicy(each), CohortEvaluator(each), (SafetyMonitor(),), (TrialState,)
    ),
    DoseFindingProcedure: lambda each: Policies(
        DoseFindingPolicy(each), DoseFindingEvaluator(each), (SafetyMonitor(),), (TrialState,)
    ),
}


def _build_integrity_monitors(procedure: Procedure) -> Iterator[StatefulMonitor[Any]]:
    """From rule version 2: checks for incomplete data, whatever the procedure's class."""
    design = procedure.design
    if isinstance(design.question, ComparisonQuestion | BestMoveQuestion):
        yield TotalsCorrectionMonitor()
        yield UnitRevisionMonitor()
    # Only a test that the service assigns has a window, and only a window has a default.
    if isinstance(procedure, AllocationProcedure) and design.outcome.default != "missing":
        yield LatenessMonitor()
    if design.outcome.window_seconds:
        yield RestoreMonitor()
    if isinstance(procedure, CohortProcedure):
        yield WithdrawalMonitor()


def build_policies(procedure: Procedure, version: int) -> Policies:
    policies = _POLICIES[type(procedure)](procedure)
    if version == 1:
        return policies._replace(ingestion=VERSION_1_RULES)
    added = tuple(_build_integrity_monitors(procedure))
    parts = (*policies.parts, *(monitor.part_type for monitor in added))
    return policies._replace(monitors=policies.monitors + added, parts=parts)
