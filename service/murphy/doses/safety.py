"""Which doses a cohort may get, from the toxicities alone. Arrays are (runs, doses)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from murphy.doses.interfaces import NO_DOSE, DoseDesign
from murphy.stats.arrays import Bools, Ints


class DoseRecords(NamedTuple):
    evaluated: Ints
    toxicities: Ints
    closed: Bools  # by hand, or as an overdose or above one
    current: Ints  # (runs,): the last cohort's dose, or NO_DOSE before the first


def mark_from_lowest(flags: Bools) -> Bools:
    """True from the lowest flagged dose upward."""
    return np.logical_or.accumulate(flags, axis=-1)


def _mark_above_lowest(flags: Bools) -> Bools:
    return flags.cumsum(axis=-1) > flags


def _find_lowest(flags: Bools) -> Ints:
    return np.where(flags.any(axis=-1), flags.argmax(axis=-1), NO_DOSE)


@dataclass(frozen=True)
class SafetyRules:
    design: DoseDesign
    dose_arms: Ints  # the arm of each dose, lowest first. A control is not among them
    cohort_size: int
    controls: int  # further patients in each cohort

    def _recommend_moves(self, records: DoseRecords) -> Ints:
        return self.design.recommend_moves(records.evaluated, records.toxicities)

    def _mark_dose(self, dose: Ints) -> Bools:
        return np.arange(len(self.dose_arms)) == dose[:, np.newaxis]

    def find_reachable(self, records: DoseRecords) -> Bools:
        """The open doses, except those that only a closed dose could escalate to."""
        blocking = records.closed & (self._recommend_moves(records) < 1)
        blocking[:, :-1] |= records.closed[:, :-1] & (records.evaluated[:, 1:] == 0)
        return ~records.closed & ~mark_from_lowest(blocking)

    def find_above_deescalation(self, records: DoseRecords) -> Bools:
        """The doses above one whose toxicities call for de-escalation."""
        return _mark_above_lowest(self._recommend_moves(records) < 0)

    def find_allowed(self, records: DoseRecords) -> Bools:
        """The doses that the next cohort may get, once no outcome is pending."""
        moves, reachable = self._recommend_moves(records), self.find_reachable(records)
        deescalates = mark_from_lowest(self._mark_dose(records.current) & (moves < 0))
        # The lowest remaining dose cannot de-escalate.
        deescalates &= _mark_above_lowest(reachable)
        # A dose deviation or an incomplete cohort does not permit escalation.
        stays = (moves < 1) | (records.evaluated < self.cohort_size)
        return reachable & ~_mark_above_lowest(stays) & ~deescalates

    def approach_arm(self, allowed: Bools, arm: Ints) -> Ints:
        """The highest allowed dose up to `arm`'s, or else the lowest allowed, or NO_DOSE."""
        up_to_arm = allowed & (self.dose_arms <= arm[:, np.newaxis])
        highest = np.where(up_to_arm, np.arange(len(self.dose_arms)), NO_DOSE).max(axis=-1)
        return np.maximum(highest, _find_lowest(allowed))

    def follow_design(self, records: DoseRecords) -> Ints:
        """The design's next dose, or NO_DOSE."""
        evaluated, toxicities, _, current = records
        # Late toxicities and imported histories can affect doses other than the current one.
        start = current.clip(min=0)
        too_few = evaluated < np.where(self._mark_dose(start), self.cohort_size, 1)
        barred = ~self.find_reachable(records) | _mark_above_lowest(too_few)
        barred |= self.find_above_deescalation(records)
        dose = self.design.choose_next_dose(evaluated, toxicities, start, barred)
        lowest = _find_lowest(self.find_allowed(records))
        return np.where((current == NO_DOSE) | (dose == NO_DOSE), lowest, dose)
