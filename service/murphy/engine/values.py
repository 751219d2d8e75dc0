"""From reported values and totals to sufficient statistics, if the family can produce them."""

from math import inf, isclose, sqrt

from murphy.errors import ValidationError
from murphy.json_values import Json, format_number
from murphy.stats.checked_families import VarianceChecked
from murphy.stats.families import Bernoulli, Family
from murphy.stats.sufficient_stats import SufficientStats

# Reported sums and variances are rounded.
_SUM_ROUNDING = 1e-9
_VARIANCE_ROUNDING = 0.01


def find_value_error(family: Family, value: float) -> str | None:
    if family.low <= value <= family.high and (value.is_integer() or not family.is_discrete):
        return None
    if isinstance(family, Bernoulli):
        return "Give 0 or 1. For other values, create a test with another outcome.family."
    kind = "a whole number" if family.is_discrete else "a number"
    upper = f" to {format_number(family.high)}" if family.high < inf else " up"
    return f"Give {kind} from {format_number(family.low)}{upper}."


def compute_stats(family: Family, outcome: Json, previous: SufficientStats) -> SufficientStats:
    """What an outcome adds to an arm that has `previous`. An error's path is within it."""
    if "value" in outcome:
        if error := find_value_error(family, outcome["value"]):
            raise ValidationError(error, ["value"])
        return SufficientStats(1.0, outcome["value"])
    stats = _parse_totals(family, outcome)
    if outcome["mode"] == "cumulative":
        stats = _compute_increment(family, stats, previous)
    if isinstance(family, Bernoulli):
        return SufficientStats(stats.n, stats.total, stats.total * (1 - stats.mean))
    if not _keeps_variance(family, outcome) or stats.n <= 1:
        return SufficientStats(stats.n, stats.total)
    stats = stats._replace(m2=max(stats.m2, 0.0))
    return stats if "skewness" in outcome else stats._replace(m3=family.presume_m3(stats))


def _keeps_variance(family: Family, outcome: Json) -> bool:
    return family.needs_variance or (isinstance(family, VarianceChecked) and "variance" in outcome)


def _is_possible(family: Family, stats: SufficientStats, magnitude: float) -> bool:
    slack = 0.0 if family.is_discrete else _SUM_ROUNDING * magnitude
    if stats.n == 0:
        return abs(stats.total) <= slack
    return stats.n * family.low - slack <= stats.total <= stats.n * family.high + slack


def _parse_totals(family: Family, outcome: Json) -> SufficientStats:
    stats = SufficientStats(float(outcome["count"]), outcome["sum"])
    if family.is_discrete and not stats.total.is_integer():
        raise ValidationError(
            "Give the sum of the outcomes, a whole number, not their mean.", ["sum"]
        )
    if not _is_possible(family, stats, abs(stats.total)):
        raise ValidationError(
            f"{outcome['count']} outcomes between {family.low:.12g} and {family.high:.12g} cannot "
            f"sum to {stats.total:.12g}. Check that count and sum are not swapped.",
            ["sum"],
        )
    if not _keeps_variance(family, outcome) or stats.n <= 1:
        return stats
    if "variance" not in outcome:
        raise ValidationError(
            "Give the sample variance: this outcome family needs it.", ["variance"]
        )
    m2 = outcome["variance"] * (stats.n - 1)
    if family.is_bounded:
        max_m2 = max(stats.n * (stats.mean - family.low) * (family.high - stats.mean), 0.0)
        if m2 > max_m2 * (1 + _VARIANCE_ROUNDING):
            raise ValidationError(
                f"Outcomes in range with this mean have a variance of at most "
                f"{format_number(max_m2 / (stats.n - 1))}. Check the variance.",
                ["variance"],
            )
    return stats._replace(m2=m2, m3=outcome.get("skewness", 0.0) * m2 * sqrt(m2 / stats.n))


def _compute_increment(
    family: Family, running: SufficientStats, previous: SufficientStats
) -> SufficientStats:
    known = f"The arm already has a count of {previous.n:.0f} and a sum of {previous.total:.12g}"
    if running.n < previous.n:
        raise ValidationError(
            f"{known}, and cumulative totals cannot shrink. Send the newest running totals, or "
            'mode "increment" for new outcomes only.',
            ["count"],
        )
    increment = running.subtract_subset(previous)
    if not _is_possible(family, increment, max(abs(running.total), sqrt(previous.m2))):
        raise ValidationError(
            f"{known}: {increment.n:.0f} new outcomes cannot add {increment.total:.12g}. "
            "Count only units whose outcomes are final, so that earlier totals never change.",
            ["sum"],
        )
    if family.needs_variance and increment.m2 < 0:
        if not isclose(
            running.m2, running.m2 - increment.m2, rel_tol=_VARIANCE_ROUNDING, abs_tol=1e-20
        ):
            raise ValidationError(
                "This variance is too small for totals that include the arm's earlier outcomes.",
                ["variance"],
            )
        return increment._replace(m2=0.0)
    return increment
