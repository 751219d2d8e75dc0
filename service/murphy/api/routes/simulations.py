"""Planning a test before it starts."""

from murphy.api import limits
from murphy.api.operation import Routes
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.simulations import Simulation, SimulationRequest
from murphy.engine.policies.review import REVIEW_SECONDS
from murphy.json_values import Json
from murphy.simulation.planning import run_simulation

routes = Routes("Planning", "What a test will cost, before it starts.")

_REQUEST: Json = {
    "test": {
        "question": {"type": "threshold", "of": "max", "threshold": 0.5},
        "arms": ["a", "b"],
        "stopping": {"max_observations": 200},
    },
    "means": {"a": 0.3, "b": 0.8},
    "runs": 100,
    "budget": 30,
}
_REQUESTS = {
    "prompt": _REQUEST,
    "late": _REQUEST | {"batch": 5, "delay": {"by_value": [{"at_most": 0, "assignments": 20}]}},
}
_RESPONSE: Json = {
    "summary": "Is the highest mean of 2 arms below or above 0.5, with at most a 5% chance of a "
    "wrong verdict?",
    "seed": 1,
    "runs": 100,
    "cut_short": 0,
    "observations": {
        "mean": 22.83,
        "standard_error": 1.45,
        "mean_at_least": 22.83,
        "p10": 10,
        "median": 17,
        "p90": 41,
        "p99": 71,
        "quantile_errors": {"p10": 0.5, "median": 1.5, "p90": 4.5, "p99": 3.5},
        "histogram": [
            {"low": 9, "high": 44, "share": 0.91},
            {"low": 45, "high": 80, "share": 0.09},
        ],
    },
    "verdicts": {"below": 0.0, "above": 1.0, "inconclusive": 0.0},
    "answers": {"a": 0.0, "b": 0.99},
    "error_rate": 0.0,
    "error_rate_interval": [0.0, 0.036],
    "allocation": {"a": 0.104, "b": 0.896},
    "budget": 30,
    "within_budget": 0.76,
    "standard_errors": {
        "verdicts": {"below": 0.0, "above": 0.0, "inconclusive": 0.0},
        "answers": {"a": 0.0, "b": 0.01},
        "error_rate": 0.0,
        "allocation": {"a": 0.009, "b": 0.009},
        "within_budget": 0.043,
    },
    "characteristic_time": 5.188,
    "lower_bound": 13.749,
    "oracle_weights": {"a": 0.0, "b": 1.0},
    "notes": [],
}


@routes.add_operation(
    "POST",
    "/v1/simulations",
    role="analyst",
    body=Nested(SimulationRequest),
    examples=_REQUESTS,
    responses={200: (Simulation, _RESPONSE)},
    # A review that has begun runs to its end.
    background_seconds=limits.SIMULATING_SECONDS + REVIEW_SECONDS,
)
def simulate_test(request: Json) -> Json:
    """Simulate a test.

    Runs the design many times at the given means, on the functions that live tests use. Gives the
    sample size, the verdicts, the error rate and the allocation. Nothing is stored.
    """
    return run_simulation(request)
