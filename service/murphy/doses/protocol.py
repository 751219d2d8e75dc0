"""What a trial will do, tabulated in advance. Each cohort's outcomes are read together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from murphy.doses.history import Cohort
from murphy.doses.interfaces import NO_DOSE, DoseDesign
from murphy.doses.safety import mark_from_lowest
from murphy.stats.arrays import Bools, Ints


class Boundary(NamedTuple):
    """The toxicities among a dose's patients that call for each step."""

    patients: int
    escalate_at_most: int
    deescalate_at_least: int
    eliminate_at_least: int | None


def tabulate_boundaries(design: DoseDesign, max_patients: int) -> Iterator[Boundary]:
    for patients in range(1, max_patients + 1):
        n, y = np.full(patients + 1, patients), np.arange(patients + 1)
        moves, eliminated = design.recommend_moves(n, y), design.find_overdoses(n, y)
        yield Boundary(
            patients,
            int(y[moves > 0].max()),
            int(y[(moves < 0) | eliminated].min()),
            int(y[eliminated].min()) if eliminated.any() else None,
        )


class TrialPosition(NamedTuple):
    """A single trial between cohorts."""

    design: DoseDesign
    n: Ints
    y: Ints
    closed: Bools
    next_dose: int

    @classmethod
    def from_history(cls, design: DoseDesign, doses: int, cohorts: Sequence[Cohort]) -> Self:
        n, y = np.zeros((2, doses), np.int64)
        position = cls(design, n, y, np.zeros(doses, bool), 0)
        for cohort in cohorts:
            position = position.add_cohort(cohort)
        return position

    def add_cohort(self, cohort: Cohort) -> Self:
        given = np.arange(len(self.n)) == cohort.dose
        n, y = self.n + given * len(cohort.toxicities), self.y + given * sum(cohort.toxicities)
        # A closed dose stays closed, whatever later patients show.
        closed = self.closed | mark_from_lowest(self.design.find_overdoses(n, y))
        next_dose = self.design.choose_next_dose(n, y, np.array(cohort.dose), closed)
        return self._replace(n=n, y=y, closed=closed, next_dose=int(next_dose))


def enumerate_dose_paths(
    position: TrialPosition, sizes: Sequence[int], prefix: tuple[Cohort, ...] = ()
) -> Iterator[tuple[tuple[Cohort, ...], TrialPosition]]:
    """Each count of toxicities in the next cohorts and its result, depth first."""
    if not sizes or position.next_dose == NO_DOSE:
        return
    for toxic in range(sizes[0] + 1):
        cohort = Cohort(position.next_dose, (False,) * (sizes[0] - toxic) + (True,) * toxic)
        path, reached = (*prefix, cohort), position.add_cohort(cohort)
        yield path, reached
        yield from enumerate_dose_paths(reached, sizes[1:], path)
