"""Analysing search structures."""

from murphy.api import limits
from murphy.api.operation import Routes
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.search import Analysis, AnalysisRequest
from murphy.json_values import Json
from murphy.search.report import analyze_structure

routes = Routes("Search", "The cheapest order of checks that have costs and probabilities.")

_STRUCTURE = {
    "experiments": [
        {"id": "fuse", "cost": 1, "probability": 0.5},
        {"id": "wiring", "cost": 4, "estimate": 0.25},
    ],
    "goal": {"or": ["fuse", "wiring"]},
}
_REQUESTS = {
    "plan": {"structure": _STRUCTURE, "epsilon": 0.5},
    "price": {"structure": _STRUCTURE, "strategy": {"form": "order", "order": ["wiring", "fuse"]}},
    "next": {"structure": _STRUCTURE, "results": {"fuse": False}},
}
_RESPONSE: Json = {
    "unknown": 1,
    "max_cost": 5.0,
    "max_cost_is_exact": True,
    "samples": None,
    "missing_estimates": [],
    "strategy": {"form": "order", "order": ["fuse", "wiring"]},
    "expected_cost": 3.0,
    "optimal": True,
    "lower_bound": 3.0,
    "method": "ratio_order",
    "submitted": {"expected_cost": 4.75, "saving": 1.75},
}


@routes.add_operation(
    "POST",
    "/v1/search/analyze",
    role="analyst",
    body=Nested(AnalysisRequest),
    examples=_REQUESTS,
    responses={200: (Analysis, _RESPONSE)},
    # The strategy, the next step and the regret each get the time limit.
    background_seconds=3 * limits.SOLVING_SECONDS + 30,
)
def analyze_search(request: Json) -> Json:
    """Analyse a search structure.

    Gives the cheapest strategy, and the samples needed to learn one within `epsilon` of it.
    Nothing is stored.
    """
    return analyze_structure(request)
