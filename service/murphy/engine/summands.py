"""Values that add up to a unit's outcome, where `outcome.repeat` is "sum"."""

from murphy.stats.families import Family


def find_summand_error(family: Family, value: float) -> str | None:
    """The family's range applies to the sum, so a refund or a large purchase is valid."""
    return "Give a whole number." if family.is_discrete and not value.is_integer() else None


def cap_sum(family: Family, total: float) -> float:
    return min(max(total, family.low), family.high)
