"""The service itself."""

from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from murphy.api.metrics import MetricsCollector
from murphy.api.operation import RequestContext, Routes
from murphy.api.schemas import responses
from murphy.json_values import Json

routes = Routes("Service", "The server's own state.")

_OK = {"status": "ok"}


@routes.add_operation("GET", "/health", public=True, responses={200: (responses.Health, _OK)})
def check_health(context: RequestContext) -> Json:
    """Check that the server is ready for requests.

    Its database responds within 2 s and has this release's schema, and it is not shutting down.
    """
    context.store.check_readiness()
    return _OK


@routes.add_operation("GET", "/health/live", public=True, responses={200: (responses.Health, _OK)})
def check_liveness(context: RequestContext) -> Json:
    """Check that the server responds, whatever the state of its database."""
    return _OK


@routes.add_operation(
    "GET",
    "/metrics",
    # Not a runner: the backlog of webhooks can reveal a blinded test's warnings.
    role="analyst",
    responses={200: None},
    downloads={"text/plain": 'murphy_requests_total{operation="next_arm",status="200"} 42.0\n'},
)
def read_metrics(context: RequestContext) -> Response:
    """Read this node's metrics, in Prometheus's text format."""
    text = generate_latest(MetricsCollector(context.store))
    return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)
