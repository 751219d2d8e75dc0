"""The allocation, for callers who bucket units themselves."""

from flask import Response, jsonify, request

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes.tests import TEST
from murphy.api.schemas.allocations import Allocation
from murphy.json_values import Json

routes = Routes("Allocations", "Bucket users yourself, with no call on each page view.")

_MAX_AGE_SECONDS = 30
_ARMS = [
    {"id": "a", "probability": 0.5, "below": 0.5, "payload": None},
    {"id": "b", "probability": 0.5, "below": 1.0, "payload": {"colour": "blue"}},
]
_EXAMPLE: Json = {"version": 1, "status": "running", "salt": "5f3a9c1e", "arms": _ARMS}
_EXAMPLE |= {"enrolling": True, "serve": None}


@routes.add_operation(
    "GET", f"{TEST}/allocation", role="runner", responses={200: (Allocation, _EXAMPLE), 304: None}
)
def get_allocation(context: RequestContext, test_id: str) -> Response:
    """Read the arms' current probabilities.

    Only for `best_arm` and `beats_control` tests that the service assigns. Cache the response,
    and send its ETag in If-None-Match. An old version stays valid to bucket by and report against.
    """
    response = jsonify(context.store.reader.get_allocation(test_id))
    response.cache_control.private, response.cache_control.max_age = True, _MAX_AGE_SECONDS
    response.add_etag()
    response.make_conditional(request)
    return response
