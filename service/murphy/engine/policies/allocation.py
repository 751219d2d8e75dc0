"""Publishing allocations, and scoring each outcome under the one that it was drawn from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from murphy.engine.assignments import get_fallback_arm
from murphy.engine.commands import SERVICE, Command, Note
from murphy.engine.policies.allocation_projection import AllocationProjection
from murphy.engine.policies.allocation_reports import AllocationReport
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.evaluator import Evaluator
from murphy.engine.policies.monitor import Monitor
from murphy.engine.policies.sample_ratio import SampleRatioMonitor, SampleRatioState
from murphy.engine.projection import Projection, StatsProjection
from murphy.engine.repository import Allocation, Assignment, OutcomeGroup
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import NotFoundError, ValidationError
from murphy.json_values import Json
from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import NONE, Evaluation, ProcedureState, StoppingRule
from murphy.stats.arrays import Floats
from murphy.stats.observations import Observations
from murphy.stats.sample_ratio import compute_srm_log_evidence, compute_srm_scores
from murphy.stats.sufficient_stats import SufficientStats
from murphy.stats.tree_stopping import MAX_UNDECIDED_PROGRESS

# Sums in the procedure's state. Each has a counterpart "prefix_…" for the settled prefix.
_SUMS = ("scores", "traffic")
_DOUBT_LOG_EVIDENCE = 3.0


@dataclass
class AllocationState:
    published: int = 0  # the newest stored version


class AllocationPolicy(AssignmentPolicy[AllocationProcedure]):
    report_type = AllocationReport

    def get_allocation_version(self, state: State) -> int:
        return state.procedure["version"].item()

    def correct_running_totals(
        self, work: UnitOfWork, group: Assignment, new: SufficientStats, request: Json
    ) -> None:
        version = request.get("allocation", 0)
        if (allocation := work.rows.find_allocations({version}).get(version)) is None:
            message = "Give the allocation that these were reported against."
            raise ValidationError(message, ["allocation"])
        reported = allocation.reported.select_at(group.arm)
        if reported.n >= group.stats.n:
            corrected = reported.subtract_subset(group.stats).merge_with(new)
            for field, value in zip(allocation.reported, corrected, strict=True):
                field[group.arm] = value
            work.rows.save_allocation(allocation)


@dataclass
class ScoreMonitor(Monitor):
    procedure: AllocationProcedure

    def before_assigning(self, work: UnitOfWork) -> None:
        """Publish the allocation if it is new."""
        state, part = work.state.procedure, work.state.get_part(AllocationState)
        if (version := state["version"].item()) == part.published:
            return
        arms, probabilities = work.definition.arms, state["probabilities"][0]
        if not part.published:
            zero_scores = compute_srm_scores(np.zeros(len(arms)), probabilities)[np.newaxis]
            state["traffic"] = state["prefix_traffic"] = zero_scores
        part.published, parameters = version, self.procedure.sampler.get_parameters(state)
        work.rows.save_allocation(Allocation(version, parameters, SufficientStats.zeros(len(arms))))
        shares = dict(zip(arms, probabilities.tolist(), strict=True))
        work.append_entry(SERVICE, "allocated", {"allocation": version, "probabilities": shares})

    def handle_command(self, work: UnitOfWork, command: Command) -> None:
        # After a restore: callers may have bucketed by the next versions, with other probabilities.
        if isinstance(command, Note) and (skipped := command.data.get("skipped_versions")):
            work.state.procedure["version"] = work.state.procedure["version"] + skipped

    def on_outcomes(
        self, work: UnitOfWork, groups: Sequence[OutcomeGroup], to_prefix: bool, sign: int
    ) -> None:
        by_version = defaultdict(list)
        for arm, version, stats in groups:
            if stats.n:
                by_version[version or 0].append((arm, *stats))
        state, scorer = work.state.procedure, self.procedure.rule.scorer
        current = self.procedure.sampler.get_parameters(state)
        earlier = work.rows.find_allocations(by_version.keys() - {state["version"].item()})
        for version, rows in by_version.items():
            parameters = earlier[version].parameters if version in earlier else current
            columns = np.array(rows, float).T
            arms, stats = columns[0].astype(np.int64), SufficientStats(*columns[1:])
            parameters = scorer.anchor_opening(state, parameters, stats)
            counts = np.asarray(np.bincount(arms, stats.n, len(scorer.arms)), float)
            added = (
                scorer.score_outcomes(parameters, np.zeros(len(arms), np.int64), arms, stats),
                compute_srm_scores(counts, parameters["probabilities"][0]),
            )
            for name, scores in zip(_SUMS, added, strict=True):
                key = f"prefix_{name}" if to_prefix else name
                state[key] = state[key] + (scores if sign > 0 else -scores)

    def on_all_settled(self, work: UnitOfWork) -> None:
        if work.state.get_part(AllocationState).published:
            work.state.procedure |= {f"prefix_{name}": work.state.procedure[name] for name in _SUMS}

    def on_losses(self, work: UnitOfWork, lost: Sequence[Assignment], sign: int) -> None:
        state, scorer = work.state.procedure, self.procedure.rule.scorer
        by_version = defaultdict(list)
        for assignment in lost:
            by_version[assignment.allocation or 0].append(assignment.arm)
        for version, allocation in work.rows.find_allocations(by_version.keys()).items():
            counts = np.bincount(by_version[version], minlength=len(scorer.arms)).astype(float)
            worst = scorer.compute_worst_scores(allocation.parameters, counts)
            state["lost_scores"] = state.get("lost_scores", 0.0) + sign * worst

    def on_upgrade(self, work: UnitOfWork) -> None:
        """Score every outcome again. The sums for the sample ratio do not change."""
        state = work.state
        sample_ratio = {name: each for name, each in state.procedure.items() if "traffic" in name}
        rows = work.rows.iterate_between(0, state.last_position + 1)
        for batch in batched(rows, 10_000, strict=False):
            closed = [each for each in batch if each.state != "open"]
            self.on_outcomes(work, [each.outcomes for each in closed], False, +1)
            settled = [each.outcomes for each in closed if each.position <= state.prefix_end]
            self.on_outcomes(work, settled, True, +1)
            if not state.vouched:
                self.on_losses(work, [e for e in closed if e.state in ("cancelled", "missing")], +1)
        state.procedure |= sample_ratio

    def on_vouch(self, work: UnitOfWork) -> None:
        work.state.procedure.pop("lost_scores", None)


class AllocatedSampleRatioMonitor(SampleRatioMonitor):
    def get_scores(self, state: State, of_prefix: bool) -> Floats:
        return state.procedure["prefix_traffic" if of_prefix else "traffic"][0]


class AllocationEvaluator(Evaluator[AllocationProcedure]):
    """Scores read an arm's missing users as evidence about its mean, so they need valid traffic.

    In doubt, a verdict also needs the rule on pooled means, and no arm is ruled out. After a
    mismatch, that rule alone decides.
    """

    def get_rule(self, test: LiveTest) -> StoppingRule:
        has_mismatch = test.state.get_part(SampleRatioState).mismatch
        return self.procedure.fallback_rule if has_mismatch else self.procedure.rule

    def evaluate_evidence(self, work: UnitOfWork, state: ProcedureState) -> Evaluation:
        rule, observed = self.procedure.rule, work.state.observed
        if not (work.state.unassigned or work.state.dropped or work.state.voided):
            return rule.evaluate_evidence(state, observed)
        has_mismatch = work.state.get_part(SampleRatioState).mismatch
        scores = AllocatedSampleRatioMonitor().list_scores(work.state)
        if not has_mismatch and max(map(compute_srm_log_evidence, scores)) <= 0:
            return rule.evaluate_evidence(state, observed)
        fallback = self.procedure.fallback_rule
        pooled = fallback.evaluate_evidence(fallback.create_state(1), observed)
        if has_mismatch:
            return pooled
        scratch = dict(state)
        scored = rule.evaluate_evidence(scratch, observed)
        verdict, answer = scored.verdict.item(), scored.answer.item()
        if NONE != verdict == pooled.verdict.item() and answer in (NONE, pooled.answer.item()):
            state.update(scratch)
            return scored
        return Evaluation.from_progress(scored.progress.clip(0, MAX_UNDECIDED_PROGRESS))

    def build_details(self, test: LiveTest) -> Json:
        """Lifts come from pooled means too if traffic is in doubt, even after the stop."""
        state, fallback = test.state, self.procedure.fallback_rule
        details = super().build_details(test)
        is_own_traffic = not (state.unassigned or state.dropped or state.voided)
        scores = [] if is_own_traffic else AllocatedSampleRatioMonitor().list_scores(state)
        is_doubted = any(compute_srm_log_evidence(each) > _DOUBT_LOG_EVIDENCE for each in scores)
        if is_doubted or state.get_part(SampleRatioState).mismatch:
            pooled = fallback.build_details(fallback.create_state(1), state.observed)
            for arm, fields in zip(details["arms"], pooled["arms"], strict=True):
                arm |= fields | {"ruled_out": arm["ruled_out"]}
        return details

    def confirm_evaluation(self, work: UnitOfWork, evaluation: Evaluation) -> bool:
        self.procedure.sampler.update_allocation(work.state.procedure, work.state.observed)
        return True

    def create_projection(self, test: LiveTest, observed: Observations) -> Projection:
        if (rule := self.get_rule(test)) is self.procedure.rule:
            return AllocationProjection(test, observed, self.procedure)
        return StatsProjection(test, observed, rule, rule.create_state(1))


def describe_allocation(test: LiveTest) -> Json:
    """All that a caller needs to bucket units itself."""
    state = test.state
    if AllocationState not in state.parts:
        raise NotFoundError("Only service-assigned best_arm and beats_control tests have one.")
    probabilities = state.procedure["probabilities"][0]
    ends = probabilities.cumsum()
    # Rounding must leave no bucket without an arm, and give none to an arm that is ruled out.
    ends[np.flatnonzero(probabilities)[-1] :] = 1.0
    arms = zip(test.design.arms, probabilities.tolist(), ends.tolist(), strict=True)
    enrolling = state.status == "running" and test.policy.get_remaining_capacity(test) != 0
    return {
        "version": state.get_part(AllocationState).published,
        "status": state.status,
        "salt": test.definition.token,
        "arms": [
            {"id": arm.id, "probability": share, "below": end, "payload": arm.payload}
            for arm, share, end in arms
        ],
        "enrolling": enrolling,
        "serve": None if enrolling else get_fallback_arm(test),
    }
