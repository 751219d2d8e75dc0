"""Dose designs, safety rules and protocol tables, as pure functions."""

from collections.abc import Callable

from murphy.doses.boin import Boin
from murphy.doses.interfaces import DoseDesign

# By `sampling.rule`. Each takes the target rate of toxicity.
DOSE_DESIGNS: dict[str, Callable[[float], DoseDesign]] = {"boin": Boin}
DEFAULT_DOSE_DESIGN = "boin"
