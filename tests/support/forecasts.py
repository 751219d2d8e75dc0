"""Seeded tests through the live engine, with the forecast recorded after each batch."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from murphy.api.schemas.design import Design
from murphy.audit.repository import MemoryRepository
from murphy.engine.apply import apply_commands
from murphy.engine.commands import ClaimReview, Command, FinishReview, Note, ReportAndAssign
from murphy.engine.definition import Definition
from murphy.engine.forecast import build_forecast
from murphy.engine.policies.allocation import AllocationState
from murphy.engine.policies.review import ReviewState
from murphy.engine.state import LiveTest
from murphy.json_values import Json
from murphy.procedures.registry import apply_defaults


class ForecastRun(NamedTuple):
    forecasts: dict[int, Json]  # by the test's size
    size: int
    has_verdict: bool

    @property
    def first_flagged_size(self) -> float:
        flagged = (size for size, each in self.forecasts.items() if each["verdict_unlikely"])
        return min(flagged, default=inf)

    def compute_forecast_ratio(self, size: int) -> float:
        """Forecast ÷ actual remaining observations at `size`, for a run with a verdict."""
        return (self.forecasts[size]["remaining_observations"] or inf) / (self.size - size)


class _EngineDriver:
    def __init__(self, design: Json, seed: int) -> None:
        definition = Definition(apply_defaults(Design().load(design)), str(seed), "token")
        self.test, self._repository = LiveTest.create_empty(definition, 0.0), MemoryRepository()
        self._random = np.random.RandomState(seed)
        self._apply_command(Note(kind="created"))

    def _apply_command(self, command: Command) -> Json:
        (result,), changes = apply_commands(self.test, self._repository, [command], 0.0)
        if isinstance(result, Exception):
            raise result
        self._repository.save_changes(changes)
        return result

    def _draw_totals(self, rates: Sequence[float], count: int) -> list[Json]:
        state, shares, fields = self.test.state, np.full(len(rates), 1 / len(rates)), {}
        if AllocationState in state.parts:
            shares = state.procedure["probabilities"][0]
            fields = {"allocation": state.get_part(AllocationState).published}
        counts = self._random.multinomial(count, shares)
        sums = self._random.binomial(counts, rates)
        return [
            {"arm": arm, "count": int(n), "sum": float(total), "mode": "increment", **fields}
            for arm, n, total in zip(self.test.definition.arms, counts, sums, strict=True)
            if n
        ]

    def _draw_values(self, rates: Sequence[float], count: int) -> list[Json]:
        assignments = self._apply_command(ReportAndAssign(units=[None] * count))["assignments"]
        arm_rates = dict(zip(self.test.definition.arms, rates, strict=True))
        return [
            {"assignment": each["id"], "value": float(self._random.rand() < arm_rates[each["arm"]])}
            for each in assignments
        ]

    def report_batch(self, rates: Sequence[float], count: int) -> None:
        test = self.test
        uses_totals = AllocationState in test.state.parts or test.design.assigned_by == "caller"
        draw_outcomes = self._draw_totals if uses_totals else self._draw_values
        self._apply_command(ReportAndAssign(outcomes=draw_outcomes(rates, count)))
        if ReviewState in test.state.parts and "job" in (
            claim := self._apply_command(ClaimReview())
        ):
            result = claim["job"]()
            self._apply_command(FinishReview(token="token", lease=claim["lease"], result=result))


def record_forecasts(
    design: Json,
    rates: Sequence[float],
    batch_size: int,
    max_batches: int,
    seed: int,
    forecast_count: int = 20,
) -> ForecastRun:
    """Bernoulli outcomes at `rates`, until the test stops or has had `max_batches`.

    Only the first `forecast_count` batches get a forecast.
    """
    driver, forecasts = _EngineDriver(design, seed), {}
    test = driver.test
    for index in range(max_batches):
        driver.report_batch(rates, batch_size)
        if test.state.status == "stopped":
            break
        if index < forecast_count:
            forecasts[test.size] = build_forecast(test)
    decision = test.state.decision
    return ForecastRun(forecasts, test.size, bool(decision) and decision["reason"] == "evidence")
