"""The forms in which a caller reports outcomes. An instance serves one run."""

from collections import defaultdict
from copy import copy

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.assigners import Batch
from benchmarks.calibration.driver import DAY_SECONDS, Driver
from murphy.json_values import Json, format_timestamp

_WINDOW_DAYS = 3


def build_totals(arm: str, values: np.ndarray, mode: str, has_variance: bool = True) -> Json:
    totals = {"arm": arm, "count": len(values), "sum": float(values.sum()), "mode": mode}
    if has_variance and len(values) > 1:
        totals["variance"] = float(values.var(ddof=1))
    return totals


def format_csv(outcomes: list[Json]) -> str:
    columns = list(dict.fromkeys(name for outcome in outcomes for name in outcome))
    rows = [",".join(str(outcome.get(name, "")) for name in columns) for outcome in outcomes]
    return "\n".join([",".join(columns), *rows, ""])


class Form:
    """Each batch is one simulated day."""

    outcome_fields: Json = {}  # added to the design's `outcome`
    has_single_values = True
    is_interim_data_correct = True

    def __init__(self, driver: Driver, rng: Generator, arms: list[str]) -> None:
        self.driver, self.rng, self.arms = driver, rng, arms

    def report_batch(self, batch: Batch) -> None:
        raise NotImplementedError

    def finish_run(self) -> None:
        pass

    def compute_counted_means(self, means: np.ndarray) -> np.ndarray:
        """The true means of the outcomes that the design counts, which intervals must cover."""
        return means

    def get_size(self) -> int | None:
        """The sample size, if it is not the status's `observations`."""
        return None


class Values(Form):
    def build_outcomes(self, batch: Batch) -> list[Json]:
        values = batch.values.tolist()
        if batch.units is not None:
            return [{"unit": u, "value": v} for u, v in zip(batch.units, values, strict=True)]
        arms = [self.arms[index] for index in batch.arm_indices]
        outcomes = [{"arm": a, "value": v} for a, v in zip(arms, values, strict=True)]
        if batch.allocation is None:
            return outcomes
        outcomes += [build_totals(a, np.empty(0), "increment") for a in self.arms if a not in arms]
        return [outcome | {"allocation": batch.allocation} for outcome in outcomes]

    def report_batch(self, batch):
        self.driver.post_json("outcomes", self.build_outcomes(batch))


class File(Values):
    has_single_values = False

    def report_batch(self, batch):
        self.driver.upload_csv(format_csv(self.build_outcomes(batch)))


class SortedFile(File):
    def build_outcomes(self, batch):
        outcomes = super().build_outcomes(batch)
        order = np.argsort(batch.arm_indices, kind="stable")
        return [outcomes[index] for index in order] + outcomes[len(order) :]


class Patients(Values):
    """Efficacy values, with a 10% toxicity rate at every dose."""

    def build_outcomes(self, batch):
        outcomes = super().build_outcomes(batch)
        return [outcome | {"toxicity": self.rng.random() < 0.1} for outcome in outcomes]


class Voids(Values):
    """A random 10% of units are bots, which report 0 and are then voided."""

    has_single_values = False

    def report_batch(self, batch):
        is_bot, reported = self.rng.random(len(batch.values)) < 0.1, copy(batch)
        reported.values = np.where(is_bot, 0.0, batch.values)
        super().report_batch(reported)
        if bots := [batch.units[index] for index in np.flatnonzero(is_bot)]:
            self.driver.post_json("void", {"units": bots, "reason": "Bots"})


class Increments(Form):
    has_single_values = False
    has_variance = True

    def build_arm_totals(self, batch: Batch, index: int) -> Json:
        values = batch.values[batch.arm_indices == index]
        return build_totals(self.arms[index], values, "increment", self.has_variance)

    def build_outcomes(self, batch: Batch) -> list[Json]:
        version = {} if batch.allocation is None else {"allocation": batch.allocation}
        return [self.build_arm_totals(batch, index) | version for index in range(len(self.arms))]

    def report_batch(self, batch):
        self.driver.post_json("outcomes", self.build_outcomes(batch))


class IncrementsWithoutVariance(Increments):
    has_variance = False


class IncrementsByArm(Increments):
    """One request for each arm."""

    def report_batch(self, batch):
        for totals in self.build_outcomes(batch):
            self.driver.post_json("outcomes", totals)


class Cumulative(Increments):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self._history = defaultdict(lambda: np.empty(0))

    def build_arm_totals(self, batch, index):
        key = batch.allocation, index
        self._history[key] = np.append(self._history[key], batch.values[batch.arm_indices == index])
        return build_totals(self.arms[index], self._history[key], "cumulative")


class Corrections(Increments):
    """Every arm's totals first omit half of the events, and are corrected one arm per request."""

    def corrupt_values(self, batch: Batch) -> np.ndarray:
        return batch.values * (self.rng.random(len(batch.values)) < 0.5)

    def report_corrupted(self, batch: Batch) -> list[Json]:
        """Returns the bodies of the corrections, for the last arm first."""
        corrupted = copy(batch)
        corrupted.values = self.corrupt_values(batch)
        super().report_batch(corrupted)
        positions = {
            entry.data["arm"]: entry.data["position"]
            for entry in self.driver.last_entries
            if entry.kind == "outcome"
        }
        return [
            {name: totals[name] for name in totals if name not in ("arm", "mode")}
            | {"position": positions[totals["arm"]], "reason": "The export was wrong"}
            for totals in reversed(self.build_outcomes(batch))
            if totals["arm"] in positions
        ]

    def report_batch(self, batch):
        for correction in self.report_corrupted(batch):
            self.driver.post_json("corrections", correction)


class FinalCorrections(Corrections):
    """The last arm reports false conversions for 30% of units. All are corrected at the end."""

    is_interim_data_correct = False

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self._corrections: list[Json] = []

    def corrupt_values(self, batch):
        is_false = self.rng.random(len(batch.values)) < 0.3
        return np.where(is_false & (batch.arm_indices == len(self.arms) - 1), 1.0, batch.values)

    def report_batch(self, batch):
        self._corrections += self.report_corrupted(batch)

    def finish_run(self):
        for correction in self._corrections:
            self.driver.post_json("corrections", correction)


class Window(Form):
    """Only non-zero outcomes are reported, 0 to 2 days after the assignment."""

    outcome_fields = {"window_seconds": (_WINDOW_DAYS - 0.5) * DAY_SECONDS, "default": 0}
    has_single_values = False
    # The shares of conversions that arrive after the window: on the first arm, and on the others.
    late_shares = (0.0, 0.0)

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self._late_shares = np.repeat(self.late_shares, [1, len(self.arms) - 1])
        self._pending: defaultdict[int, list[Json]] = defaultdict(list)
        self._batches: list[tuple[float, int]] = []  # the end of the window, and the unit count

    def build_events(self, unit: str, arm_index: int, value: float) -> list[Json]:
        return [{"unit": unit, "value": value}] if value else []

    def report_batch(self, batch):
        day, count = len(self._batches), len(batch.units)
        self._batches.append((self.driver.now + self.outcome_fields["window_seconds"], count))
        is_late = self.rng.random(count) < self._late_shares[batch.arm_indices]
        delays = np.where(is_late, _WINDOW_DAYS, self.rng.integers(_WINDOW_DAYS, size=count))
        columns = batch.arm_indices.tolist(), batch.values.tolist(), delays.tolist()
        for unit, arm_index, value, delay in zip(batch.units, *columns, strict=True):
            self._pending[day + delay] += self.build_events(unit, arm_index, value)
        self.send_events(self._pending.pop(day, []))

    def send_events(self, events: list[Json]) -> None:
        if events:
            self.driver.post_json("outcomes", events)

    def finish_run(self):
        """Units that were enrolled before the end still convert, and their windows end."""
        for day in range(len(self._batches), len(self._batches) + _WINDOW_DAYS):
            self.send_events(self._pending.pop(day, []))
            self.driver.advance_clock(DAY_SECONDS)

    def compute_counted_means(self, means):
        return means * (1 - self._late_shares)

    def get_size(self):
        """Units whose windows are still open are not counted, even if they have converted."""
        return sum(count for end_time, count in self._batches if end_time < self.driver.now)


class EqualLateness(Window):
    late_shares = (0.1, 0.1)


class UnequalLateness(Window):
    late_shares = (0.4, 0.05)


class EventsBeforeAssignment(Window):
    """20% of the last arm's non-converting units report an event from before their assignment."""

    def build_events(self, unit, arm_index, value):
        if not value and arm_index == len(self.arms) - 1 and self.rng.random() < 0.2:
            return [{"unit": unit, "value": 1, "at": format_timestamp(self.driver.now - 3600)}]
        return super().build_events(unit, arm_index, value)


class ZeroThenConversion(Window):
    """Half of the first arm's converting units report 0 before they report 1."""

    def build_events(self, unit, arm_index, value):
        events = super().build_events(unit, arm_index, value)
        has_zero = events and arm_index == 0 and self.rng.random() < 0.5
        return [{"unit": unit, "value": 0}, *events] if has_zero else events

    def send_events(self, events):
        super().send_events([event for event in events if not event["value"]])
        super().send_events([event for event in events if event["value"]])


class SummedRepeats(Window):
    """A unit's value is split into two events."""

    outcome_fields = Window.outcome_fields | {"repeat": "sum"}

    def build_events(self, unit, arm_index, value):
        parts = value // 2, value - value // 2
        return [{"unit": unit, "value": part} for part in parts if part]


class Refunds(Window):
    """Half of the units also make a purchase of `high`, and get its refund.

    On the first arm the purchase takes the running sum past `high`. On the others it does not.
    """

    outcome_fields = SummedRepeats.outcome_fields | {"low": -10, "high": 10}

    def build_events(self, unit, arm_index, value):
        parts = [value]
        if self.rng.random() < 0.5:
            parts = [value, 10, -10] if arm_index == 0 else [10, -10, value]
        return [{"unit": unit, "value": part} for part in parts]


class NearlyEqualTotals(Form):
    """Ignores the batch: 2,000 and 2,001 events, on 1,000 users each."""

    has_single_values = False

    def report_batch(self, batch):
        totals = {"allocation": 1, "count": 1000, "mode": "increment"}
        outcomes = [totals | {"arm": arm, "sum": 2000 + i} for i, arm in enumerate(self.arms)]
        self.driver.post_json("outcomes", outcomes)


FORMS: dict[str, type[Form]] = {
    "values": Values,
    "patients": Patients,
    "file": File,
    "file-sorted": SortedFile,
    "voids": Voids,
    "increments": Increments,
    "increments-no-variance": IncrementsWithoutVariance,
    "increments-by-arm": IncrementsByArm,
    "cumulative": Cumulative,
    "corrections": Corrections,
    "final-corrections": FinalCorrections,
    "window": Window,
    "window-late-equal": EqualLateness,
    "window-late-unequal": UnequalLateness,
    "window-early-events": EventsBeforeAssignment,
    "window-zero-first": ZeroThenConversion,
    "sums": SummedRepeats,
    "sums-refunds": Refunds,
    "totals-2000-2001": NearlyEqualTotals,
}
