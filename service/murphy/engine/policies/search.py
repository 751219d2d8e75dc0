"""Assigning whole searches. A search holds a position for each arm, and all close together."""

from collections.abc import Sequence
from dataclasses import dataclass

from murphy.engine.assignments import summarize_assignment
from murphy.engine.commands import ReportAndAssign
from murphy.engine.policies.review import ReviewedPolicy
from murphy.engine.reports import Report
from murphy.engine.repository import EMPTY, Assignment
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError, Path, ValidationError
from murphy.json_values import Json
from murphy.procedures.best_strategy import BestStrategyHypotheses, SearchProcedure
from murphy.search.results import parse_results
from murphy.stats.sufficient_stats import SufficientStats


@dataclass
class SearchState:
    settled_count: int = 0


def _parse_search(
    hypotheses: BestStrategyHypotheses, report: Json, path: Path
) -> list[SufficientStats]:
    """For each arm. It is empty if the experiment did not run."""
    is_complete = not report.get("cut_short")
    ran = parse_results(hypotheses.structure, report["results"], is_complete, path)
    return [
        SufficientStats(1.0, float(ran[index])) if index in ran else EMPTY
        for index in hypotheses.unknown
    ]


class SearchReport(Report):
    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        self._searches: dict[Assignment, tuple[list[SufficientStats], Json]] = {}
        super().__init__(work, command)

    def _validate_form(self, index: int, outcome: Json) -> None:
        if "results" not in outcome:
            message = 'This test learns from searches. Report {"assignment": …, "results": {…}}.'
            raise self._build_error(index, "value" if "value" in outcome else "count", message)

    def _stage_named(self, index: int, outcome: Json) -> None:
        search, path = self._find_assignment(index, outcome), self._command.locate(index, "results")
        stats = _parse_search(self._work.policy.procedure.hypotheses, outcome, path)
        if search in self._searches or search.state in ("settled", "unused"):
            stored = [part.stats for part in self._work.list_parts(search)]
            if stats != self._searches.get(search, [stored])[0] and "unit" not in outcome:
                raise ConflictError(
                    "This search is already settled with other results. Ask for a new assignment "
                    "for each search.",
                    path,
                )
            self._duplicates += 1
        elif search.state == "open" and self._is_in_time(search, outcome):
            self._searches[search] = stats, outcome
        else:
            self._stage_late(search, outcome)

    def apply_outcomes(self) -> Json:
        work, closed = self._work, []
        for search, (all_stats, outcome) in self._searches.items():
            for part, stats in zip(work.list_parts(search), all_stats, strict=True):
                part.state, part.stats = "settled" if stats.n else "unused", stats
                closed.append(part)
            work.append_entry(self._command.by, "outcome", self._format_entry(search, outcome))
        work.close_assignments(closed)
        work.state.get_part(SearchState).settled_count += len(self._searches)
        return super().apply_outcomes()


class SearchPolicy(ReviewedPolicy[SearchProcedure]):
    report_type = SearchReport

    def __init__(self, procedure: SearchProcedure) -> None:
        super().__init__(procedure)
        self.width = len(self.arms)

    def get_arm_id(self, arm: int) -> None:
        return None

    def get_size(self, state: State) -> int:
        """A search has a cost even if it runs no unknown experiment."""
        return max(state.observations, state.get_part(SearchState).settled_count)

    def draw_arms(self, work: UnitOfWork, new: list[Assignment]) -> list[Assignment]:
        return [
            Assignment(search.position + arm, arm, work.now) if arm else search
            for search in new
            for arm in range(self.width)
        ]

    def build_response(self, test: LiveTest, assignments: Sequence[Assignment]) -> Json:
        """Every second search follows the rival, which runs experiments that the best skips."""
        summaries = [
            summarize_assignment(test, each) | {"strategy": (each.position - 1) // self.width % 2}
            for each in assignments
        ]
        rule, names = self.procedure.rule, ("strategy", "rival") if assignments else ()
        strategies = [rule.serialize_strategy(test.state.procedure, name) for name in names]
        return {"assignments": summaries, "strategies": strategies}

    def parse_correction(self, target: Assignment, request: Json) -> list[SufficientStats]:
        if "results" not in request:
            raise ValidationError("Give `results`: this is a test of searches.", ["results"])
        return _parse_search(self.procedure.rule.hypotheses, request, ["results"])

    def format_values(self, parts: list[Assignment]) -> Json:
        ran = [part for part in parts if part.stats.n]
        return {"results": {self.arms[part.arm]: bool(part.stats.total) for part in ran}}
