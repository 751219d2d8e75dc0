"""The `notes` of a simulation's response."""

from collections.abc import Iterator

import numpy as np

from murphy.json_values import Json, format_number
from murphy.procedures.beats_control import NONE_BEATS, BeatsControlHypotheses
from murphy.procedures.comparison import ComparisonHypotheses
from murphy.procedures.interfaces import NONE, Hypotheses, Procedure
from murphy.procedures.tolerated_dose import DoseFindingProcedure
from murphy.simulation.runs import Batch
from murphy.simulation.scenarios import Scenario
from murphy.simulation.summary import CheckedResults
from murphy.stats.arrays import Floats


def describe_limits(results: CheckedResults, request: Json, cap: int) -> Iterator[str]:
    runs, cut_short = len(results.verdict), results.cut_short
    capped = int((cut_short & (results.counts.sum(axis=1) >= cap)).sum())
    timed_out, unstarted = int(cut_short.sum()) - capped, request["runs"] - runs
    if capped:
        yield f"{capped:,} of {runs:,} runs were cut short by the cap of {cap:,} observations."
    if timed_out or unstarted:
        yield (
            f"The time limit of {request['time_limit']:g} s cut {timed_out:,} runs short, and "
            f"{unstarted:,} never began. Give a larger batch, fewer runs or a longer time_limit."
        )
    if capped or timed_out:
        yield (
            "The mean size is unknown. Verdict shares and the error rate are lower bounds, and the "
            "allocation is that of the assignments made so far."
        )


def _compute_epsilon_share(hypotheses: Hypotheses, means: Floats, results: CheckedResults) -> float:
    """Verdicts on a gap no wider than ε, which take about four times as long or more without it."""
    match hypotheses:
        case BeatsControlHypotheses():
            gap = -hypotheses.compute_excess(means)[hypotheses.treated].max()
            ended = results.verdict == NONE_BEATS
        case ComparisonHypotheses():
            gap, ended = np.ptp(np.sort(hypotheses.side * means)[-2:]), results.verdict != NONE
        case _:
            return 0.0
    return ended.mean() if hypotheses.epsilon > 0 and gap <= hypotheses.epsilon else 0.0


def describe_stops(hypotheses: Hypotheses, means: Floats, results: CheckedResults) -> Iterator[str]:
    is_full = results.counts.sum(axis=1) >= (hypotheses.design.stopping.max_observations or np.inf)
    by_epsilon = _compute_epsilon_share(hypotheses, means, results)
    at_maximum = np.mean((results.verdict == NONE) & ~results.cut_short & is_full)
    if by_epsilon + at_maximum <= 0.5:
        return
    if by_epsilon:
        yield (
            f"{by_epsilon:.0%} of runs end only through epsilon: the gap that decides the question "
            f"is within {format_number(hypotheses.epsilon)}, so their verdict shows no difference."
        )
    if at_maximum:
        yield (
            f"{at_maximum:.0%} of runs end only through max_observations, without a verdict. "
            "Raise it, or raise epsilon to the largest gap that would not matter."
        )


def describe_batch(request: Json, batch: Batch) -> Iterator[str]:
    if "batch" not in request and batch.growth:
        yield (
            f"The test is judged each time its size grows by {batch.growth:.0%}. Judged more "
            "often, it ends a little sooner. Give batch for other looks."
        )


def describe_model(procedure: Procedure, scenario: Scenario) -> Iterator[str]:
    if scenario.family.needs_variance and not scenario.sigma:
        yield (
            "Outcomes fall on the two ends of the range, the hardest case. Give sigma for less."
            if scenario.family.is_bounded
            else "Outcomes have a standard deviation of 1. Give sigma for another."
        )
    if procedure.design.outcome.window_seconds is not None:
        yield "The window is not simulated: no outcome is dropped, and the means include defaults."
    if isinstance(procedure, DoseFindingProcedure):
        yield (
            "This question has no error bound. The error rate counts trials that chose a dose "
            "other than the one nearest the target, or none though the lowest is within it."
        )
    elif procedure.design.is_guarded:
        yield "A patient's toxicity is drawn independently of that patient's outcome."
    if scenario.drift:
        yield "Verdicts are scored against the means as given, without the drift."
