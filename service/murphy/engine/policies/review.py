"""Reviews: becoming due, being claimed under a lease, and returning.

The review itself runs in another process, on a snapshot, while the test continues.
"""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import Any

from murphy.engine.commands import SERVICE, ClaimReview, Command, FinishReview, Note
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.evaluator import Evaluator
from murphy.engine.policies.monitor import Monitor
from murphy.engine.projection import Projection, compute_optimistic_shift
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.procedures.interfaces import NONE, Evaluation
from murphy.procedures.reviews import ReviewedProcedure, ReviewedRule
from murphy.stats.observations import Observations

REVIEW_SECONDS = 60.0
# Once it ends, the worker is presumed dead and another may claim the review.
LEASE_SECONDS = REVIEW_SECONDS + 15
_MAX_BACKOFF_DOUBLINGS = 10


@dataclass
class ReviewState:
    due_at: float | None = None  # when a review is due, or its lease ends
    lease: int | None = None  # the log entry at which the running review began
    # Whether the minimums were met when the running review, and the last finished one, began.
    is_lease_binding: bool = False
    is_result_binding: bool = True
    failure: str | None = None
    failure_count: int = 0  # consecutive


class ReviewedPolicy[P: ReviewedProcedure](AssignmentPolicy[P]):
    def get_allocation_version(self, state: State) -> int:
        return state.procedure["reviews"].item()


@dataclass
class ReviewMonitor(Monitor):
    rule: ReviewedRule[Any]

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        review = work.state.get_part(ReviewState)
        match command:
            case Note(kind="created"):
                review.due_at = work.now
            case ClaimReview() if review.due_at is not None and review.due_at <= work.now:
                return self._claim_review(work, review)
            # The token tells this test from a deleted one that had its id.
            case FinishReview(token=work.definition.token, lease=review.lease):
                self._finish_review(work, review, command)
        return None

    def _claim_review(self, work: UnitOfWork, review: ReviewState) -> Json:
        state = work.state
        work.advance_prefix()
        work.append_entry(SERVICE, "review_started", {"observations": state.observations})
        review.lease, review.due_at = state.log_length, work.now + LEASE_SECONDS
        review.is_lease_binding = work.meets_minimums
        job = partial(self.rule.run_review, *deepcopy((state.procedure, state.observed)))
        return {"lease": review.lease, "token": work.definition.token, "job": job}

    def _finish_review(self, work: UnitOfWork, review: ReviewState, command: FinishReview) -> None:
        review.lease, review.failure = None, command.failure
        if command.failure is not None:
            review.failure_count += 1
            review.due_at = work.now + 2 ** min(review.failure_count, _MAX_BACKOFF_DOUBLINGS)
            data = {"as_of": command.lease, "detail": command.failure}
            work.append_entry(SERVICE, "review_failed", data)
            return
        work.state.procedure.update(command.result)
        review.due_at, review.failure_count, review.is_result_binding = (
            None,
            0,
            review.is_lease_binding,
        )
        work.state.needs_evaluation = True
        findings = self.rule.build_findings(work.state.procedure)
        work.append_entry(SERVICE, "reviewed", {"as_of": command.lease, **findings})

    def on_revision(self, work: UnitOfWork) -> None:
        """A running review saw the earlier data. A stopped test gets one to check its decision."""
        review = work.state.get_part(ReviewState)
        review.lease, review.due_at = None, work.now if work.state.status == "stopped" else None

    def on_vouch(self, work: UnitOfWork) -> None:
        review = work.state.get_part(ReviewState)
        # The running review and the last result still charge for the losses.
        if work.lost_count and (review.lease or self.rule.build_findings(work.state.procedure)):
            review.lease, review.due_at = None, work.now

    def on_stop(self, work: UnitOfWork) -> None:
        review = work.state.get_part(ReviewState)
        review.lease = review.due_at = None

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        review = test.state.get_part(ReviewState)
        if test.state.status == "stopped" or (review.failure is None and review.due_at is None):
            return {}
        if review.failure is not None:
            return {"review": f"The last review failed and will be retried. {review.failure}"}
        return {"review": "The evidence is being reviewed. The test carries on meanwhile."}


class ReviewProjection(Projection):
    """Extrapolates the last review, as a new one is too slow for a request."""

    def __init__(self, test: LiveTest, observed: Observations, rule: ReviewedRule[Any]) -> None:
        self.size = test.size
        self._predict_verdict = rule.extrapolate_review(test.state.procedure, observed)

    def is_decided(self, added: float, is_optimistic: bool) -> bool:
        total = self.size + added
        # From standard deviations of the added outcomes to standard errors of the estimate.
        shift = compute_optimistic_shift(self.size, added) * sqrt(self.size) * added / total
        return self._predict_verdict(total / self.size, float(shift) * is_optimistic)


class ReviewEvaluator(Evaluator[ReviewedProcedure]):
    def _is_review_due(self, test: LiveTest) -> bool:
        state = test.state
        return self.procedure.rule.is_review_due(
            state.procedure, state.observed, test.is_full
        ).item()

    def confirm_evaluation(self, work: UnitOfWork, evaluation: Evaluation) -> bool:
        """What a review found before the minimums were met has to be found again."""
        review = work.state.get_part(ReviewState)
        is_premature = evaluation.verdict.item() != NONE and not review.is_result_binding
        is_due = self._is_review_due(work) or (is_premature and work.meets_minimums)
        if is_due and review.due_at is None:
            review.due_at = work.now
        return not is_premature

    def end_if_exhausted(self, work: UnitOfWork, is_binding: bool) -> None:
        super().end_if_exhausted(work, is_binding and not self._is_review_due(work))

    def build_findings(self, test: LiveTest) -> Json:
        return self.procedure.rule.build_findings(test.state.procedure)

    def create_projection(self, test: LiveTest, observed: Observations) -> Projection:
        return ReviewProjection(test, observed, self.procedure.rule)

    def recheck_decision(self, test: LiveTest, decision: Json) -> bool | None:
        if test.state.get_part(ReviewState).due_at is not None:
            return None
        is_same = self.build_findings(test).get("strategy") == decision.get("strategy")
        return is_same and self.matches_decision(test, dict(test.state.procedure), decision)
