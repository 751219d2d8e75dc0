"""Notifications of decisions and warnings."""

from flask import Response

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes.helpers import build_empty_response, build_secret_response, generate_id
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.requests import PageQuery
from murphy.api.schemas.webhooks import NewWebhook, Webhook, WebhookPage, WebhookRequest
from murphy.json_values import Json

routes = Routes("Webhooks", "Notifications of decisions and warnings.")

_URL = "https://hooks.example/murphy"
_EXAMPLE = {
    "id": "wh-5f0c1d7e9a3b42c68d10",
    "url": _URL,
    "test": None,
    "created_at": "2027-01-02T10:00:00.000Z",
    "owner": "admin",
    "suspension": None,
    **dict.fromkeys(["pending", "delivered", "failed"], 0),
    **dict.fromkeys(["next_attempt_at", "last_attempt_at", "last_error"]),
}


@routes.add_operation(
    "POST",
    "/v1/webhooks",
    body=Nested(WebhookRequest),
    examples={"all_tests": {"url": _URL}, "one_test": {"url": _URL, "test": "latency-floor"}},
    responses={201: (NewWebhook, _EXAMPLE | {"secret": "whsec_…"})},
    errors=(404, 409),
)
def create_webhook(context: RequestContext) -> Response:
    """Create a webhook.

    From now on each decision and warning is sent to it, in the Standard Webhooks format. Keep
    `secret`: only a retry with the same Idempotency-Key shows it again.
    """
    webhook_id = generate_id("wh", context.idempotency)
    created = context.store.webhooks.create_webhook(
        webhook_id, context.body["url"], context.body.get("test"), context.caller.name
    )
    return build_secret_response(created)


@routes.add_operation(
    "GET",
    "/v1/webhooks",
    query=PageQuery(),
    responses={200: (WebhookPage, {"webhooks": [_EXAMPLE], "next_cursor": None})},
)
def list_webhooks(context: RequestContext) -> Json:
    """List webhooks with the state of their deliveries, oldest first."""
    return context.store.webhooks.list_webhooks(**context.query)


@routes.add_operation(
    "POST", "/v1/webhooks/<webhook_id>/adopt", responses={200: (Webhook, _EXAMPLE)}, errors=(409,)
)
def adopt_webhook(context: RequestContext, webhook_id: str) -> Json:
    """Adopt a webhook.

    This ends any suspension, and the calling key becomes its owner. Its pending and failed
    messages are sent.
    """
    return context.store.webhooks.adopt_webhook(webhook_id, context.caller.name)


@routes.add_operation(
    "POST",
    "/v1/webhooks/<webhook_id>/rotate-secret",
    responses={201: (NewWebhook, _EXAMPLE | {"secret": "whsec_…"})},
    errors=(409,),
)
def rotate_webhook_secret(context: RequestContext, webhook_id: str) -> Response:
    """Replace a webhook's secret.

    The new `secret` signs every later attempt. Each call, a retry too, generates another.
    """
    rotated = context.store.webhooks.rotate_secret(webhook_id, context.caller.name)
    return build_secret_response(rotated)


@routes.add_operation("DELETE", "/v1/webhooks/<webhook_id>", responses={204: None})
def delete_webhook(context: RequestContext, webhook_id: str) -> Response:
    """Delete a webhook and its pending messages."""
    context.store.webhooks.delete_webhook(webhook_id)
    return build_empty_response()
