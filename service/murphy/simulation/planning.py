"""Simulates a test's sample size and verdicts for the means that a request gives."""

from collections.abc import Callable
from time import monotonic

import numpy as np

from murphy.errors import ValidationError
from murphy.json_values import Json
from murphy.procedures.best_strategy import SearchProcedure
from murphy.procedures.cohorts import CohortProcedure
from murphy.procedures.comparison import ComparisonQuestion
from murphy.procedures.interfaces import Procedure
from murphy.procedures.registry import QUESTIONS, apply_defaults, build_procedure, load_design
from murphy.simulation import notes, summary
from murphy.simulation.runs import Batch, Conditions, RunBlock, generate_block_streams
from murphy.simulation.scenarios import DelayModel, Scenario
from murphy.simulation.summary import CheckedResults
from murphy.simulation.trials import TrialBlock

DEFAULT_RUNS = 1000
DEFAULT_CAP = 1_000_000
# A/B tests are long, and their batches grow by default.
DEFAULT_AB_CAP = 100_000_000
DEFAULT_AB_GROWTH = 0.05
# Where batches cannot be drawn as counts, each outcome takes time.
DEFAULT_UNCOUNTED_RUNS = 100
MAX_RUNS_TIMES_ARMS = 2_000_000


def get_default_runs(request: Json) -> int:
    """`request` has passed the API's schema, but its design may be invalid."""
    test = request["test"]
    if not issubclass(QUESTIONS[test["question"]["type"]], ComparisonQuestion):
        return DEFAULT_RUNS
    needs_order = "target" in test.get("safety", {}) or request.get("delay") or request.get("drift")
    is_binary = test["outcome"]["family"] in ("bernoulli", "bounded") and not request.get("sigma")
    return DEFAULT_RUNS if is_binary and not needs_order else DEFAULT_UNCOUNTED_RUNS


def _load_procedure(test: Json) -> Procedure:
    try:
        procedure = build_procedure(load_design(apply_defaults(test)))
        _require_simulable(procedure)
    except ValidationError as error:
        error.field_errors = [(["test", *path], message) for path, message in error.field_errors]
        raise
    return procedure


def _require_simulable(procedure: Procedure) -> None:
    design = procedure.design
    if design.stopping.min_seconds:
        raise ValidationError(
            "A simulation has no clock. Give the observations that you expect in this time as "
            "min_observations instead.",
            ["stopping", "min_seconds"],
        )
    if isinstance(procedure, SearchProcedure):
        message = 'Whole searches are not simulated. Use "samples", to plan for single experiments.'
        raise ValidationError(message, ["question", "mode"])
    if design.assigned_by == "caller" and design.sampling.rule not in ("uniform", "fixed"):
        raise ValidationError(
            'A simulation cannot know how you pick arms. Set sampling.rule to "uniform" for an '
            'even random split, or use "service".',
            ["assigned_by"],
        )


def _build_conditions(procedure: Procedure, scenario: Scenario, request: Json) -> Conditions:
    design, budget = procedure.design, request.get("budget", 0)
    delays = DelayModel(procedure.hypotheses.arms, request.get("delay", {}))
    is_comparison = isinstance(design.question, ComparisonQuestion)
    default_cap = DEFAULT_AB_CAP if is_comparison else DEFAULT_CAP
    conditions = Conditions(
        scenario.compute_outcomes,
        request.get("cap") or max(default_cap, design.stopping.max_observations or 0, budget),
        delays if delays.max_delay else None,
        delays.max_delay,
        deadline=monotonic() + request["time_limit"],
        discrete_outcomes=scenario.discrete_outcomes,
        toxicities=scenario.toxicities,
    )
    if budget > conditions.cap:
        raise ValidationError("Give at most the cap, or raise the cap.", ["budget"])
    batch = Batch(growth=DEFAULT_AB_GROWTH if is_comparison else 0.0)
    if isinstance(procedure, CohortProcedure):
        message = "Remove this: a guarded trial assigns one cohort and waits for all its outcomes."
        for name in ("batch", "delay"):
            if name in request:
                raise ValidationError(message, [name])
        batch = Batch(procedure.safety.cohort_size + procedure.safety.controls)
    elif (given := request.get("batch")) is not None:
        batch = Batch(**given) if isinstance(given, dict) else Batch(given)
    elif conditions.get_count_distribution(procedure):
        batch = batch._replace(largest=conditions.cap)
    return conditions._replace(batch=batch)


def run_simulation(request: Json, on_ended: Callable[[int], None] = lambda _: None) -> Json:
    """The response to a validated request. `on_ended` receives the count of newly ended runs."""
    procedure = _load_procedure(request["test"])
    hypotheses, arms = procedure.hypotheses, procedure.hypotheses.arms
    if request["runs"] * len(arms) > MAX_RUNS_TIMES_ARMS:
        raise ValidationError(
            f"Runs times arms may be at most {MAX_RUNS_TIMES_ARMS:,}. Give at most "
            f"{MAX_RUNS_TIMES_ARMS // len(arms):,} runs.",
            ["runs"],
        )
    scenario = Scenario(procedure, request)
    conditions = _build_conditions(procedure, scenario, request)
    seed = request.get("seed", request["test"].get("seed", 1))
    bounds = summary.compute_oracle_bounds(procedure, scenario)
    checked, safety = [], []
    for streams in generate_block_streams(procedure, conditions, request["runs"], seed):
        block: RunBlock
        if isinstance(procedure, CohortProcedure):
            block = TrialBlock(procedure, conditions, *streams)
            safety.append(block.safety_results)
        else:
            block = RunBlock(procedure, conditions, *streams)
        block.run_to_completion(on_ended)
        checked.append(CheckedResults.from_results(hypotheses, scenario.means, block.results))
    results = CheckedResults(*map(np.concatenate, zip(*checked, strict=True)))
    return {
        "summary": hypotheses.describe_question(),
        "seed": seed,
        **summary.summarize_runs(hypotheses, results, request.get("budget")),
        **(summary.summarize_safety(arms, results.counts, safety) if safety else {}),
        **bounds,
        "notes": [
            *notes.describe_limits(results, request, conditions.cap),
            *notes.describe_stops(hypotheses, scenario.means, results),
            *notes.describe_batch(request, conditions.batch),
            *notes.describe_model(procedure, scenario),
        ],
    }
