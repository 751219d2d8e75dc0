"""Checks of a design that several questions share."""

from murphy.design import Design
from murphy.errors import ValidationError
from murphy.stats.families import Family


def require_mixture_rule(design: Design, context: str) -> None:
    if design.stopping.rule != "mixture":
        raise ValidationError(f"{context}, use the mixture rule.", ["stopping", "rule"])


def require_epsilon_in_range(design: Design, family: Family) -> None:
    if design.epsilon >= family.high - family.low:
        message = "Lower epsilon: it must be less than the outcomes' range."
        raise ValidationError(message, ["epsilon"])
