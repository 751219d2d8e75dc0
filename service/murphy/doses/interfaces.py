"""What live trials, imports, protocol tables and simulations need from a dose design.

`n` counts evaluated patients and `y` their dose-limiting toxicities. The last axis is the doses,
lowest first, and any axes before it are separate trials.
"""

from typing import Protocol

from murphy.stats.arrays import Array, Bools, Floats, Ints

NO_DOSE = -1


class DoseDesign(Protocol):
    target: float

    def recommend_moves(self, n: Array, y: Array) -> Ints:
        """For a cohort at each dose: 1 to escalate, -1 to de-escalate, and 0 to stay."""

    def find_overdoses(self, n: Array, y: Array) -> Bools:
        """The doses to eliminate. The caller also closes those above them."""

    def choose_next_dose(self, n: Array, y: Array, current: Ints, closed: Bools) -> Ints:
        """The dose after a cohort at `current`, or NO_DOSE. `closed` includes the overdoses."""

    def select_dose(self, n: Array, y: Array, closed: Bools) -> tuple[Ints, Floats]:
        """The maximum tolerated dose or NO_DOSE, and each dose's estimated toxicity or NaN."""
