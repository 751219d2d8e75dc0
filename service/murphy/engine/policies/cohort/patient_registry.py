"""A dose trial's patients. Every safety count is derived from them, so the counts always agree."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NotRequired, TypedDict

import numpy as np

from murphy.doses.certified_doses import find_certified
from murphy.doses.history import Cohort
from murphy.doses.interfaces import NO_DOSE
from murphy.doses.safety import DoseRecords, mark_from_lowest
from murphy.engine.state import LiveTest
from murphy.procedures.cohorts import CohortProcedure
from murphy.stats.arrays import Bools, Ints


class Patient(TypedDict):
    """The keys are stored names."""

    cohort: int
    arm: int  # the one that was given
    toxicity: bool | None
    dropped: bool  # not evaluable, cancelled or voided
    strayed: NotRequired[bool]  # given another arm than the one assigned


def is_evaluated(patient: Patient) -> bool:
    """A toxicity counts even for a patient who is otherwise not evaluable."""
    return patient["toxicity"] is True or (patient["toxicity"] is False and not patient["dropped"])


def is_enrolled(patient: Patient) -> bool:
    """Counted in a cohort, and towards the maximum. Any other patient is replaced."""
    return not patient["dropped"] or patient["toxicity"] is True


@dataclass
class TrialState:
    patients: list[Patient] = field(default_factory=list)  # one for each position
    cohorts: list[int] = field(default_factory=list)  # the arm of each cohort's dose
    imported_cohorts: int = 0  # up to the last imported one, which takes no more patients
    deviations: int = 0  # doses given that differ from those on record before
    # Arms: closed by hand, eliminated by their own toxicities, and shown under the target.
    closed_by_hand: list[int] = field(default_factory=list)
    overdoses: list[int] = field(default_factory=list)
    provisional_overdoses: list[int] = field(default_factory=list)  # pending patients may undo them
    certified: list[int] = field(default_factory=list)

    def count_enrolled(self) -> int:
        return sum(map(is_enrolled, self.patients))

    def list_pending(self) -> list[int]:
        """The positions whose toxicity has not been reported."""
        numbered = enumerate(self.patients, 1)
        return [at for at, each in numbered if each["toxicity"] is None and not each["dropped"]]

    def list_last_cohort(self) -> list[Patient]:
        last = len(self.cohorts) - 1
        return [each for each in self.patients if each["cohort"] == last and is_enrolled(each)]


class PatientRegistry:
    def __init__(self, test: LiveTest) -> None:
        self.test, self.trial = test, test.state.get_part(TrialState)
        self.procedure: CohortProcedure = test.policy.procedure
        self.safety = self.procedure.safety
        self.dose_arms: list[int] = self.safety.dose_arms.tolist()

    @property
    def is_waiting(self) -> bool:
        return bool(self.test.open_count or self.trial.list_pending())

    def _count_by_dose(self, patients: list[Patient]) -> Ints:
        arms = np.array([each["arm"] for each in patients], np.int64)
        return np.bincount(arms, minlength=len(self.test.design.arms))[self.safety.dose_arms]

    def _to_mask(self, arms: Collection[int]) -> Bools:
        return np.array([arm in arms for arm in self.dose_arms])

    def _to_arms(self, mask: Bools) -> list[int]:
        return self.safety.dose_arms[mask].tolist()

    def _count_results(self) -> tuple[Ints, Ints]:
        """Evaluated patients and toxicities, by dose."""
        evaluated = list(filter(is_evaluated, self.trial.patients))
        toxic = [each for each in evaluated if each["toxicity"]]
        return self._count_by_dose(evaluated), self._count_by_dose(toxic)

    def _extend_upward(self, arms: Collection[int]) -> list[int]:
        return self._to_arms(mark_from_lowest(self._to_mask(arms))) if arms else []

    def list_eliminated(self) -> list[int]:
        """The arms that are an overdose, or above one."""
        return self._extend_upward(self.trial.overdoses)

    def list_provisionally_closed(self) -> list[int]:
        """The closed arms that pending patients may yet reopen."""
        final = self._extend_upward({*self.trial.overdoses} - {*self.trial.provisional_overdoses})
        return sorted({*self.list_eliminated()} - {*final, *self.trial.closed_by_hand})

    def get_closed_arms(self) -> set[int]:
        return {*self.list_eliminated(), *self.trial.closed_by_hand}

    def list_pending_at_closed_arms(self) -> list[int]:
        closed, patients = self.get_closed_arms(), self.trial.patients
        return [at for at in self.trial.list_pending() if patients[at - 1]["arm"] in closed]

    def build_records(self) -> DoseRecords:
        cohorts = self.trial.cohorts
        current = self.dose_arms.index(cohorts[-1]) if cohorts else NO_DOSE
        (evaluated, toxicities), closed = (
            self._count_results(),
            self._to_mask(self.get_closed_arms()),
        )
        return DoseRecords(evaluated[None], toxicities[None], closed[None], np.array([current]))

    def update_doses(self, revised: Iterable[int], lost_toxicity: Iterable[int]) -> None:
        """After any change to the patients.

        What was shown about a dose stays, unless it rested on a wrong record: a `revised` arm must
        be certified again, and an arm in `lost_toxicity` is tested for an overdose again.
        """
        trial = self.trial
        self._update_overdoses(self._to_mask({*trial.overdoses} - {*lost_toxicity}))
        # Dropped and pending patients count as toxic.
        doubtful = [p for p in trial.patients if p["dropped"] or p["toxicity"] is not False]
        treated, at_worst = self._count_by_dose(trial.patients), self._count_by_dose(doubtful)
        shown = find_certified(treated, at_worst, self.safety.design.target, self.test.design.delta)
        trial.certified = self._to_arms(shown | self._to_mask({*trial.certified} - {*revised}))

    def _update_overdoses(self, earlier: Bools) -> None:
        """A dose closes at once. If its cohort was fully assigned, the whole cohort decides.

        So the order in which a cohort is reported does not matter, as in the protocol's tables.
        """
        trial, find_overdoses = self.trial, self.safety.design.find_overdoses
        evaluated, toxicities = self._count_results()
        is_full = self._count_by_dose(trial.list_last_cohort()) >= self.safety.cohort_size
        is_full |= trial.count_enrolled() == self.test.design.stopping.max_observations
        pending = self._count_by_dose([trial.patients[at - 1] for at in trial.list_pending()])
        final = earlier & ~(self._to_mask(trial.provisional_overdoses) & is_full)
        overdoses = np.where(pending > 0, earlier, final) | find_overdoses(evaluated, toxicities)
        at_best = final | find_overdoses(evaluated + pending, toxicities)
        trial.overdoses = self._to_arms(overdoses)
        trial.provisional_overdoses = self._to_arms(overdoses & is_full & ~at_best)

    def list_certified(self) -> list[int]:
        """From the lowest dose up to the first gap."""
        shown = {*self.trial.certified} - {*self.list_eliminated()}
        return list(takewhile(shown.__contains__, self.dose_arms))

    def select_dose(self) -> tuple[str | None, dict[int, float]]:
        """The id of the selected arm, and the estimated toxicity of each tried, open one."""
        doses, estimates = self.safety.design.select_dose(*self.build_records()[:3])
        by_arm = zip(self.dose_arms, estimates[0].tolist(), strict=True)
        known = {arm: estimate for arm, estimate in by_arm if not np.isnan(estimate)}
        dose = doses.item()
        return None if dose == NO_DOSE else self.test.definition.arms[self.dose_arms[dose]], known

    def list_cohorts(self) -> list[Cohort]:
        """Of the evaluated patients, by the dose that they were given."""
        groups = defaultdict(list)
        for patient in filter(is_evaluated, self.trial.patients):
            if patient["arm"] in self.dose_arms:
                groups[patient["cohort"], patient["arm"]].append(bool(patient["toxicity"]))
        return [Cohort(self.dose_arms.index(arm), tuple(each)) for (_, arm), each in groups.items()]

    def count_free_slots(self) -> tuple[int, int]:
        """In the last cohort: for controls, and at its dose. Toxicity at or below it ends it."""
        trial, control = self.trial, self.procedure.hypotheses.control
        closed = self.get_closed_arms()
        if len(trial.cohorts) == trial.imported_cohorts or trial.cohorts[-1] in closed:
            return 0, 0
        arms = [patient["arm"] for patient in trial.list_last_cohort()]
        controls = 0 if control in closed else self.safety.controls - arms.count(control or 0)
        slots = max(controls, 0), max(self.safety.cohort_size - arms.count(trial.cohorts[-1]), 0)
        if not any(slots):
            return slots
        records = self.build_records()
        is_unsafe = self.safety.find_above_deescalation(records)[0, records.current.item()]
        return (0, 0) if is_unsafe else slots

    def choose_next_arm(self) -> int | None:
        state, streams = self.test.state, self.test.definition.streams
        dose = self.procedure.choose_next_dose(
            self.build_records(), state.procedure, state.observed, streams, state.last_position + 1
        ).item()
        return None if dose == NO_DOSE else self.dose_arms[dose]
