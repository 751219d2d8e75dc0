"""A request's true means, drift and delays, validated against the design."""

from math import inf, sqrt

import numpy as np

from murphy.errors import Path, ValidationError
from murphy.json_values import Json, format_number
from murphy.procedures.cohorts import CohortProcedure
from murphy.procedures.interfaces import Procedure
from murphy.procedures.tolerated_dose import DoseFindingProcedure
from murphy.simulation.outcomes import (
    DiscreteOutcomes,
    compute_outcomes,
    compute_outcomes_with_sigma,
)
from murphy.stats.arrays import Floats, Ints
from murphy.stats.families import Exponential

# Beyond this, SciPy's Poisson quantile function is not reliable.
_MAX_POISSON_MEAN = 1e6


def _validate_arm_ids(arms: set[str], by_arm: Json, path: Path) -> None:
    for name in by_arm:
        if name not in arms:
            raise ValidationError("The test has no such arm. Remove it.", [*path, name])


def _parse_arm_values(arms: list[str], request: Json, field: str, noun: str) -> Floats:
    given = request.get(field, {})
    _validate_arm_ids(set(arms), given, [field])
    if missing := [arm for arm in arms if arm not in given]:
        more = f", and {len(missing) - 1:,} more" * (len(missing) > 1)
        raise ValidationError(f"Give {noun} for every arm. Missing: {missing[0]}{more}.", [field])
    return np.array([given[arm] for arm in arms], float)


def _parse_toxicities(procedure: Procedure, request: Json) -> Floats | None:
    """The arms' probabilities of toxicity, if it is reported beside the outcome."""
    is_dose_finding = isinstance(procedure, DoseFindingProcedure)
    if isinstance(procedure, CohortProcedure) and not is_dose_finding:
        arms = procedure.hypotheses.arms
        return _parse_arm_values(arms, request, "toxicities", "a rate of toxicity")
    if "toxicities" in request:
        reason = "the means are the toxicities" if is_dose_finding else "no guard reads it"
        raise ValidationError(f"Remove this: in this test {reason}.", ["toxicities"])
    return None


class Scenario:
    def __init__(self, procedure: Procedure, request: Json) -> None:
        self.family, arms = procedure.hypotheses.family, procedure.hypotheses.arms
        self.sigma: float | None = request.get("sigma")
        self.drift: Json = request.get("drift", {})
        self.means = _parse_arm_values(arms, request, "means", "a mean")
        self.toxicities = _parse_toxicities(procedure, request)
        if self.sigma and not self.family.needs_variance:
            message = "Remove this: the test's outcome already fixes the spread."
            raise ValidationError(message, ["sigma"])
        for arm in arms:
            self._validate_mean(arm, request["means"][arm])

    def _validate_mean(self, arm: str, mean: float) -> None:
        family = self.family
        swing = self.drift.get("swing", {}).get("amplitude", 0.0)
        step = self.drift.get("step", {}).get("change", 0.0)
        extremes = mean - swing + min(step, 0), mean + swing + max(step, 0)
        if allowed := self._describe_violated_range(mean):
            raise ValidationError(f"Give a mean {allowed} for this outcome family.", ["means", arm])
        for each in extremes:
            if allowed := self._describe_violated_range(each):
                raise ValidationError(
                    f"This can take arm {arm}'s mean to {format_number(each)}. Keep it {allowed}.",
                    ["drift"],
                )
            if self.sigma and family.is_bounded:
                limit = sqrt((each - family.low) * (family.high - each))
                if self.sigma >= limit * (1 - 1e-9):
                    raise ValidationError(
                        f"Give less than {format_number(limit)}, the most that arm {arm}'s mean of "
                        f"{format_number(each)} allows, or remove this.",
                        ["sigma"],
                    )

    def _describe_violated_range(self, mean: float) -> str | None:
        if isinstance(self.family, Exponential):
            return None if mean > 0 else "above 0"
        low, high = self.family.low, self.family.high
        if self.family.is_discrete:
            high = min(high, _MAX_POISSON_MEAN)
        allowed = f"from {format_number(low)} to {format_number(high)}"
        return None if low <= mean <= high else allowed

    @property
    def discrete_outcomes(self) -> DiscreteOutcomes | None:
        if self.family.is_bounded and not (self.sigma or self.drift):
            return DiscreteOutcomes.from_bounds(self.family, self.means)
        return None

    def compute_outcomes(self, arms: Ints, uniforms: Floats, positions: range) -> Floats:
        means = self.means[arms]
        if swing := self.drift.get("swing"):
            means += swing["amplitude"] * np.sin(2 * np.pi / swing["period"] * np.array(positions))
        if step := self.drift.get("step"):
            means += step["change"] * (np.array(positions) > step["after"])
        if self.sigma:
            return compute_outcomes_with_sigma(self.family, self.sigma, means, uniforms)
        return compute_outcomes(self.family, means, uniforms)


class DelayModel:
    """In assignments: the sum of every part that applies to an outcome."""

    def __init__(self, arms: list[str], delay: Json) -> None:
        by_arm = delay.get("by_arm", {})
        _validate_arm_ids(set(arms), by_arm, ["delay", "by_arm"])
        self._by_arm = np.array([by_arm.get(arm, 0) for arm in arms], float)
        self._by_arm += delay.get("assignments", 0)
        self._by_value = delay.get("by_value", [])
        self.max_delay = int(self._by_arm.max()) + sum(
            rule["assignments"] for rule in self._by_value
        )

    def __call__(self, arms: Ints, values: Floats) -> Floats:
        delays = self._by_arm[arms]
        for rule in self._by_value:
            applies = (values >= rule.get("at_least", -inf)) & (values <= rule.get("at_most", inf))
            delays += rule["assignments"] * applies
        return delays
