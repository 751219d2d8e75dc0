"""Webhooks, and the state of their deliveries."""

from marshmallow import Schema, ValidationError, validate

from murphy.api import limits
from murphy.api.schemas import output
from murphy.api.schemas.fields import InputSchema, TestId, Text
from murphy.api.schemas.responses import Page
from murphy.webhooks.destinations import parse_url


def _check_url(text: str) -> None:
    try:
        parse_url(text)
    except ValueError as error:
        raise ValidationError(str(error)) from None


class WebhookRequest(InputSchema):
    url = Text(
        "Where to POST. Its address must be public, unless the operator allows its host.",
        required=True,
        validate=[validate.Length(max=limits.TEXT_LENGTH), _check_url],
    )
    test = TestId("Only this test's events. Without it, those of all tests.")


class Webhook(Schema):
    id = output.String()
    url = output.String()
    test = output.String("Null for all tests.", nullable=True)
    created_at = output.DateTime()
    owner = output.String(
        "The key that created or last adopted it. Null if release 0.1.0 created it.", nullable=True
    )
    suspension = output.Enum(
        "owner_revoked",
        "restored",
        "endpoint_gone",
        "secret_unreadable",
        allow_none=True,
        metadata={"description": "Why nothing is sent. Its messages stay pending."},
    )
    pending = output.Integer("Messages that wait for an attempt.")
    delivered = output.Integer("Messages that were answered with a 2xx.")
    failed = output.Integer("Messages whose every attempt failed.")
    next_attempt_at = output.DateTime("Null if suspended, or with nothing pending.", nullable=True)
    last_attempt_at = output.DateTime(nullable=True)
    last_error = output.String("Why the last attempt failed, if it did.", nullable=True)


class NewWebhook(Webhook):
    secret = output.String("Verifies the signatures. It is not shown again.")


class WebhookPage(Page):
    webhooks = output.NestedList(Webhook)
