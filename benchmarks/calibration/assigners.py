"""Who chooses the arms. An instance serves one run."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.driver import Driver
from murphy.json_values import Json


@dataclass
class Batch:
    arm_indices: np.ndarray
    units: list[str] | None = None  # if the service assigned them
    allocation: int | None = None  # if the caller bucketed by one
    values: np.ndarray = field(init=False)


class Assigner:
    def __init__(self, driver: Driver, rng: Generator, arms: list[str]) -> None:
        self.driver, self.rng, self.arms = driver, rng, arms

    @classmethod
    def build_design_fields(cls, arms: list[str]) -> Json:
        return {}

    def assign_batch(self, start: int, count: int, fraction: float) -> Batch:
        """Assign up to `count` units from index `start`, at `fraction` of the horizon."""
        raise NotImplementedError

    def record_values(self, batch: Batch) -> None:
        pass


class ServiceAssigner(Assigner):
    def assign_batch(self, start, count, fraction):
        units = [f"u{index}" for index in range(start, start + count)]
        assignments = self.driver.post_json("assignments", {"units": units})["assignments"]
        arm_indices = np.array([self.arms.index(each["arm"]) for each in assignments], int)
        return Batch(arm_indices, [each["unit"] for each in assignments])


class AllocationAssigner(Assigner):
    """Buckets by the newest published allocation."""

    def compute_probabilities(self, allocation: Json) -> np.ndarray:
        return np.array([arm["probability"] for arm in allocation["arms"]])

    def assign_batch(self, start, count, fraction):
        allocation = self.driver.get_allocation()
        arm_indices = self.rng.choice(
            len(self.arms), count, p=self.compute_probabilities(allocation)
        )
        return Batch(arm_indices, allocation=allocation["version"])


class MismatchAssigner(AllocationAssigner):
    """Sends 70% of traffic to the first of two arms, and acknowledges the resulting warning."""

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self._is_acknowledged = False

    def compute_probabilities(self, allocation):
        return np.array([0.7, 0.3])

    def assign_batch(self, start, count, fraction):
        if not self._is_acknowledged and self.driver.get_status()["warnings"]:
            self.driver.post_json("acknowledge", {"reason": "A cache changed the split"})
            self._is_acknowledged = True
        return super().assign_batch(start, count, fraction)


class CallerAssigner(Assigner):
    """An even split that the design does not declare."""

    @classmethod
    def build_design_fields(cls, arms):
        return {"assigned_by": "caller"}

    def compute_weights(self, fraction: float) -> np.ndarray:
        return np.ones(len(self.arms))

    def assign_batch(self, start, count, fraction):
        weights = self.compute_weights(fraction)
        return Batch(self.rng.choice(len(self.arms), count, p=weights / weights.sum()))


class WeightsAssigner(CallerAssigner):
    """An even split, declared as `fixed` weights."""

    @classmethod
    def build_design_fields(cls, arms):
        sampling = {"rule": "fixed", "weights": dict.fromkeys(arms, 1)}
        return {"assigned_by": "caller", "sampling": sampling}


class RampAssigner(CallerAssigner):
    """The second of two arms goes from 10% to 50% of traffic over the first half of the horizon."""

    def compute_weights(self, fraction):
        share = min(0.1 + 0.8 * fraction, 0.5)
        return np.array([1 - share, share])


class ThompsonAssigner(CallerAssigner):
    """Thompson sampling for the highest mean, on normal posteriors with a pooled variance."""

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self._arm_indices, self._values = np.empty(0, int), np.empty(0)

    def record_values(self, batch):
        self._arm_indices = np.append(self._arm_indices, batch.arm_indices)
        self._values = np.append(self._values, batch.values)

    def assign_batch(self, start, count, fraction):
        counts = np.bincount(self._arm_indices, minlength=len(self.arms))
        if counts.min() < 2 or not (deviation := self._values.std()):
            return super().assign_batch(start, count, fraction)
        means = np.bincount(self._arm_indices, self._values) / counts
        draws = self.rng.normal(means, deviation / np.sqrt(counts), (count, len(self.arms)))
        return Batch(draws.argmax(axis=1))


ASSIGNERS: dict[str, type[Assigner]] = {
    "service": ServiceAssigner,
    "allocation": AllocationAssigner,
    "mismatch": MismatchAssigner,
    "caller": CallerAssigner,
    "weights": WeightsAssigner,
    "ramp": RampAssigner,
    "thompson": ThompsonAssigner,
}
