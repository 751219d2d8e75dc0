"""Cells that reproduce rule version 1's wrong results (A) and excess sample sizes (B)."""

from copy import replace

from benchmarks.calibration import distributions as data
from benchmarks.calibration.cells import Cell, build_cell
from benchmarks.calibration.distributions import Distribution
from benchmarks.calibration.driver import DAY_SECONDS
from benchmarks.calibration.oracle import get_bounds
from benchmarks.calibration.simulation import Scenario, Schedule
from murphy.json_values import Json

_QUESTION = {"type": "beats_control", "control": "a"}
_CONVERSIONS = data.build_bernoulli(0.1, "conversions")
_DRIFT, _WEEKDAY = data.BERNOULLI.add_drift("drift"), data.BERNOULLI.add_drift("weekday")
_MAX_SIZE_RATIO = 1.15


def _build_daily_schedule(day_count: int, daily_count: int, *interim_sizes: int) -> Schedule:
    return Schedule(day_count * daily_count, daily_count, growth=0, interim_sizes=interim_sizes)


def _build_boundary_cell(name: str, *arguments) -> Cell:
    """`arguments` are those of `build_cell`."""
    return Cell(name, boundary=replace(build_cell(*arguments).boundary, name=name))


def _build_ab_scenario(
    name: str,
    assigner: str,
    form: str,
    distribution: Distribution,
    means: tuple[float, float],
    schedule: Schedule,
    design: Json | None = None,
    **options,
) -> Scenario:
    design = {"question": _QUESTION, "arms": ["a", "b"]} | (design or {})
    arm_means = dict(zip("ab", means, strict=True))
    return Scenario(name, design, arm_means, distribution, assigner, form, schedule, **options)


def _build_alternative_cell(name: str, *arguments, **options) -> Cell:
    """The parameters are those of `_build_ab_scenario`."""
    return Cell(name, alternative=_build_ab_scenario(name, *arguments, **options))


def _get_lift_bounds(status: Json) -> tuple[float, float]:
    return get_bounds(status["arms"][1]["lift_interval"])


def _is_harm_hidden(statuses: list[Json]) -> bool:
    return _get_lift_bounds(statuses[-1])[1] >= 0


def _is_interval_clamped(statuses: list[Json]) -> bool:
    return _get_lift_bounds(statuses[-1])[0] == 0


def _is_forecast_refuted(statuses: list[Json]) -> bool:
    *interim, final = statuses
    is_unlikely = any((status["forecast"] or {}).get("verdict_unlikely") for status in interim)
    return is_unlikely and (final["decision"] or {}).get("reason") == "evidence"


def _is_spend_interval_wide(statuses: list[Json]) -> bool:
    """Over 3 times the width of the fixed-size 90% interval, whose standard error is 0.15."""
    lower, upper = _get_lift_bounds(statuses[-1])
    return upper - lower > 3 * 2 * 1.645 * 0.15


def _build_size_cell(name: str, assigner: str, form: str, sampler: str) -> Cell:
    arguments = _CONVERSIONS, (0.1, 0.15), _build_daily_schedule(80, 100)
    design = {"sampling": {"rule": sampler}}
    reference = _build_ab_scenario(f"B/{sampler}", "service", "values", *arguments, design)
    cell = _build_alternative_cell(name, assigner, form, *arguments)
    return replace(cell, reference=reference, max_size_ratio=_MAX_SIZE_RATIO)


def _build_spend_cell(assigner: str, form: str) -> Cell:
    name, schedule = f"B3/spend/{assigner}/{form}", _build_daily_schedule(1, 42_600)
    arguments = assigner, form, data.SPEND, (0.65, 1.42), schedule
    cell = _build_alternative_cell(name, *arguments, detect_fault=_is_spend_interval_wide)
    return replace(cell, min_decided_share=0.8, run_fraction=0.05 if form == "file" else 1)


_WINDOW = Schedule(horizon=1000, growth=0.4)
_LIFT = data.BERNOULLI, (0.3, 0.36), _build_daily_schedule(12, 500)

# fmt: off
REGRESSION_CELLS = [
    Cell("A1/nearly-equal-totals", boundary=_build_ab_scenario(
        "A1/nearly-equal-totals", "allocation", "totals-2000-2001", data.POISSON, (2.0, 2.0),
        _build_daily_schedule(1, 2000))),
    _build_boundary_cell(
        "A1/daily-totals", "beats_control", "allocation", "increments-no-variance", data.POISSON,
        _build_daily_schedule(14, 2000, 6000)),
    _build_boundary_cell(
        "A2/overdispersed", "beats_control", "caller", "values", data.OVERDISPERSED),
    _build_boundary_cell(
        "A3/revenue", "threshold-below", "caller", "values", data.REVENUE,
        Schedule(horizon=3000, single_count=40, interim_sizes=(150, 1000))),
    _build_boundary_cell(
        "A4/corrections/allocation", "beats_control", "allocation", "corrections", data.BERNOULLI,
        _build_daily_schedule(5, 2000)),
    _build_boundary_cell(
        "A4/corrections/caller", "beats_control", "caller", "corrections", data.BERNOULLI,
        _build_daily_schedule(5, 2000)),
    _build_boundary_cell(
        "A5/one-arm-per-request", "beats_control", "caller", "increments-by-arm", _WEEKDAY,
        _build_daily_schedule(14, 20_000, 60_000)),
    _build_boundary_cell(
        "A6/ramp", "beats_control", "ramp", "increments", _DRIFT,
        _build_daily_schedule(14, 2000, 6000)),
    Cell("A7/negative-control", boundary=_build_ab_scenario(
        "A7/negative-control", "service", "values", data.NEGATIVE, (-10.0, -10.5), _WINDOW,
        {"question": _QUESTION | {"relative_margin": 0.1}})),
    _build_boundary_cell(
        "A8/unequal-lateness", "beats_control", "service", "window-late-unequal", data.BERNOULLI,
        _WINDOW),
    _build_boundary_cell(
        "A9/events-before-assignment", "beats_control", "service", "window-early-events",
        data.BERNOULLI, _WINDOW),
    _build_boundary_cell(
        "A10/zero-then-conversion", "beats_control", "service", "window-zero-first",
        data.BERNOULLI, _WINDOW),
    _build_boundary_cell(
        "A11/refunds", "beats_control", "service", "sums-refunds", data.BOUNDED),
    _build_alternative_cell("A12/acknowledged-mismatch", "mismatch", "increments", *_LIFT),
    _build_alternative_cell(
        "A12/outcomes-after-stop", "allocation", "increments", *_LIFT, continues_after_stop=True),
    _build_alternative_cell(
        "A12/correction-after-stop", "allocation", "final-corrections", data.BERNOULLI,
        (0.3, 0.301), _build_daily_schedule(12, 500)),
    _build_alternative_cell(
        "A13/harm-during-min-seconds", "allocation", "increments", data.BERNOULLI, (0.3, 0.2),
        _build_daily_schedule(6, 1000), {"stopping": {"min_seconds": 14 * DAY_SECONDS}},
        detect_fault=_is_harm_hidden),
    _build_alternative_cell(
        "A13/winner-interval", "allocation", "increments", *_LIFT,
        detect_fault=_is_interval_clamped),
    replace(_build_alternative_cell(
        "A14/forecast", "allocation", "increments", _CONVERSIONS, (0.1, 0.11),
        Schedule(150_000, 500, interim_sizes=tuple(1000 * 2**index for index in range(7))),
        detect_fault=_is_forecast_refuted), max_fault_rate=0.2),
    _build_size_cell("B1/conversions-only", "service", "window", "murphy"),
    _build_size_cell("B2/even-split/caller", "caller", "values", "uniform"),
    _build_size_cell("B2/even-split/weights", "weights", "values", "uniform"),
    *(_build_spend_cell(assigner, form)
      for assigner in ("caller", "allocation") for form in ("increments", "file")),
]
# fmt: on
