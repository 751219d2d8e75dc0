"""The delays after a failed attempt, as Standard Webhooks recommends."""

import random
from http import HTTPStatus
from typing import NamedTuple

from murphy.webhooks.sending import Failure

RETRY_DELAYS = (5, 30, 300, 1800, *(hours * 3600 for hours in (2, 5, 10, 14, 20, 24)))
# The largest fraction of a delay that is added at random.
JITTER = 0.2
# So that a dead endpoint's backlog does not keep the database busy.
_COOLDOWN_SECONDS = 1.0
_MAX_THROTTLE_SECONDS = 60
_OVERLOAD_STATUSES = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.GATEWAY_TIMEOUT,
)


class Delays(NamedTuple):
    message: float | None  # None after the message's last attempt
    webhook: float  # before an attempt of any of its messages


def compute_delays(failure: Failure, earlier_attempts: int) -> Delays:
    factor = random.uniform(1, 1 + JITTER)
    scheduled = RETRY_DELAYS[min(earlier_attempts, len(RETRY_DELAYS) - 1)]
    cooldown = _COOLDOWN_SECONDS
    if failure.retry_after is not None:
        cooldown = max(cooldown, failure.retry_after)
    elif failure.status in _OVERLOAD_STATUSES:
        cooldown = min(scheduled, _MAX_THROTTLE_SECONDS)
    has_retry = earlier_attempts < len(RETRY_DELAYS)
    return Delays(factor * scheduled if has_retry else None, factor * cooldown)
