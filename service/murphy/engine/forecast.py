"""How many more observations a running test needs, and whether a verdict is unlikely."""

from math import inf

from murphy.engine.missing_outcomes import HOW_TO_VOUCH
from murphy.engine.projection import Projection
from murphy.engine.state import LiveTest
from murphy.json_values import Json

# Per arm. With fewer observations, the standard errors are unreliable.
_MIN_SIZE_TO_WARN = 300
# Without a maximum, a forecast over this multiple of the size means a gap of under one standard
# error or so.
_DISTANT_MULTIPLE = 10


def _get_capacity(test: LiveTest) -> float:
    maximum = test.design.stopping.max_observations
    return inf if maximum is None else max(maximum - test.size, 0)


def _is_distant(test: LiveTest, remaining: int | None) -> bool:
    """Whether `remaining` exceeds the capacity, or without a maximum, far exceeds the size."""
    stopping = test.design.stopping
    if remaining is None:
        return True
    if stopping.max_observations is not None:
        return remaining > _get_capacity(test)
    return remaining > max(_DISTANT_MULTIPLE * test.size, stopping.min_observations)


def _is_unlikely(test: LiveTest, projection: Projection) -> bool:
    """Without a maximum or losses, any nonzero gap gives a verdict in the end."""
    capacity = _get_capacity(test)
    if capacity == inf and not test.lost_count:
        return False
    return not projection.is_verdict_plausible(capacity, bool(test.lost_count))


def _is_blocked_by_losses(test: LiveTest, remaining: int | None) -> bool:
    """For a distant verdict: whether it would not be distant after a vouch."""
    if not test.lost_count:
        return False
    projection = test.evaluator.create_projection(test, test.state.observed.drop_losses())
    if_vouched = projection.estimate_remaining()
    if test.design.epsilon and test.design.stopping.max_observations is None and remaining is None:
        # With a tolerance and no losses, the test always ends.
        return if_vouched is not None
    return not _is_distant(test, if_vouched)


def _list_advice(test: LiveTest, remaining: int | None, is_unlikely: bool) -> list[str]:
    """For a distant verdict."""
    has_maximum, advice = test.design.stopping.max_observations is not None, []
    if has_maximum:
        advice.append(
            "The test is likely to reach its maximum first, and end as inconclusive."
            if is_unlikely
            else "The means are still uncertain enough to allow one within the maximum."
        )
    if _is_blocked_by_losses(test, remaining):
        advice.append(
            f"Assignments that were cancelled or went missing stand in the way. {HOW_TO_VOUCH}"
        )
    elif not has_maximum and not test.design.epsilon:
        advice.append(
            "So far the gap cannot be told from zero. If it is zero, the test may never end "
            "without `epsilon` or `max_observations`."
        )
    return advice


def build_forecast(test: LiveTest) -> Json | None:
    state, size, stopping = test.state, test.size, test.design.stopping
    if state.status == "stopped" or not state.observations or test.rule.guarantee == "none":
        return None
    projection = test.evaluator.create_projection(test, state.observed)
    remaining = projection.estimate_remaining()
    premise = "If the means so far are right"
    premise += " and losses keep their share" * bool(test.lost_count)
    if remaining is None:
        detail = f"{premise}, no verdict is in sight."
    else:
        remaining = max(remaining, stopping.min_observations - size)
        detail = f"{premise}, a verdict takes about {remaining:,} more observations."

    min_size = _MIN_SIZE_TO_WARN * len(test.design.arms)
    if stopping.max_observations is not None:
        min_size = min(min_size, stopping.max_observations // 2)
    is_distant = size >= min_size and _is_distant(test, remaining)
    is_unlikely = is_distant and _is_unlikely(test, projection)
    advice = _list_advice(test, remaining, is_unlikely) if is_distant else []
    return {
        "remaining_observations": remaining,
        "verdict_unlikely": is_unlikely,
        "detail": " ".join([detail, *advice]),
    }
