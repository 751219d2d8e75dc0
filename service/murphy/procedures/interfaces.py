"""A procedure is hypotheses, a sampler and a stopping rule. The engine and simulator share it.

All three are immutable and shared between threads. Arrays have a leading axis of runs, and a live
test is a single run.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final, NamedTuple, Self

import numpy as np

from murphy import log_messages
from murphy.design import Design
from murphy.json_values import Json, format_number
from murphy.stats.arrays import ABOVE, BELOW, Array, Bools, Floats, Ints, Side
from murphy.stats.checked_families import VarianceChecked, add_checks
from murphy.stats.evidence import Mixture
from murphy.stats.intervals import compute_arm_intervals, stack_bounds
from murphy.stats.observations import Observations
from murphy.stats.stopping import MixtureRule
from murphy.stats.streams import Streams

# What a procedure keeps between evaluations. The keys are stored names.
type ProcedureState = dict[str, Array]

NONE = -1
# The forecast considers a win by this many of the leading answers.
MAX_PROJECTED_LEADERS = 3


def replace_runs(state: ProcedureState, runs: Ints, parts: ProcedureState) -> None:
    """In new arrays: a caller may hold the old ones."""
    for name, array in parts.items():
        state[name] = state[name].copy()
        state[name][runs] = array


class Evaluation(NamedTuple):
    verdict: Ints  # an index into the verdicts, or NONE
    answer: Ints  # an index into the answers, or NONE
    progress: Floats  # the log e-value as a share of what a verdict needs

    @classmethod
    def from_progress(cls, progress: Floats) -> Self:
        """With no verdict in any run."""
        none = np.array(NONE).repeat(len(progress))
        return cls(none, none, np.maximum(progress, 0.0))


class Intervals(NamedTuple):
    """Confidence sequences for a single run. Bounds may be infinite."""

    lower: Floats
    upper: Floats
    overall: tuple[float, float] | None
    level: float

    @classmethod
    def from_mixture(cls, mixture: Mixture, delta: float, observed: Observations) -> Self:
        """Each bound of each arm fails with probability at most `delta`."""
        bounds = compute_arm_intervals(MixtureRule(mixture, delta), mixture.family, observed)
        lower, upper = stack_bounds(bounds)
        return cls(lower, upper, None, max(1 - 2 * delta, 0))


class Oracle(NamedTuple):
    """What the optimal sampler would do if it knew the means."""

    characteristic_time: float  # T*: any valid test needs T*·kl(δ, 1 − δ) observations on average
    weights: Floats


def list_contrast_directions(groups: Bools, side: Side) -> list[Floats]:
    """For each row of `groups`: its arms move towards `side`, and the others away from it."""
    return list(np.where(groups, side, -side) / np.sqrt(2))


class Hypotheses(ABC):
    """What each verdict claims, in terms of the true means."""

    def __init__(self, design: Design, version: int) -> None:
        self.design, self.version = design, version
        self.verdicts: tuple[str, ...] = design.question.verdicts
        self.arms = [arm.id for arm in design.arms]
        self.answers = self.arms  # what a verdict can name
        self.control: int | None = None
        family = design.outcome.create_family()
        self.family = family if version == 1 else add_checks(family)
        self.delta, self.epsilon = design.delta, design.epsilon

    @abstractmethod
    def describe_question(self) -> str:
        """A sentence with the design's numbers."""

    @abstractmethod
    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        """A sentence without its full stop, from `log_messages`."""

    @abstractmethod
    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        """Whether a single run's verdict is false for these true means."""

    def solve_oracle(self, means: Floats) -> Oracle | None:
        """None where it is not known, or no test could end."""
        return None

    def list_decisive_directions(self, means: Floats) -> list[Floats]:
        """Changes of `means` that favour a verdict, each by about one standard error of a gap."""
        return [np.full(len(means), side) for side in (ABOVE, BELOW)]

    def list_assumptions(self) -> list[str]:
        return []

    def find_relevant_arms(self, observed: Observations, side: Side) -> Bools | bool:
        """The arms whose evidence for `side` would matter."""
        return True

    def format_question(self, text: str, with_tolerance: bool = True) -> str:
        tolerance = f", give or take {format_number(self.epsilon)}"
        return (
            f"{text}{tolerance if with_tolerance and self.epsilon else ''}, with at most a "
            f"{format_number(100 * self.delta)}% chance of a wrong verdict?"
        )


class Sampler(ABC):
    """Chooses the arms to observe. It cannot affect the error bound."""

    def create_state(self, runs: int) -> ProcedureState:
        return {}

    @abstractmethod
    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        """Of shape (runs, positions)."""

    def restrict_arms(self, state: ProcedureState, allowed: Bools) -> ProcedureState:
        """A copy of `state` under which draws prefer the `allowed` arms."""
        return state


class StoppingRule[H: Hypotheses = Hypotheses](ABC):
    """Decides when the evidence is sufficient. Its error bound is proved in the docs."""

    guarantee = "exact"

    def __init__(self, hypotheses: H) -> None:
        self.hypotheses: Final = hypotheses

    def create_state(self, runs: int) -> ProcedureState:
        """What the rule has concluded. It is reset when counted data is revised."""
        return {}

    @abstractmethod
    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        """Updates `state` by replacing its arrays, so a shallow copy isolates a trial call."""

    @abstractmethod
    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals: ...

    def build_details(self, state: ProcedureState, observed: Observations) -> Json:
        """Further fields of the status. `arms` has a dict for each arm."""
        return {}

    def is_undecidable(self, state: ProcedureState, observed: Observations, closed: Bools) -> bool:
        """Whether every verdict of a single run needs more outcomes of the `closed` arms."""
        return False

    def get_guarantee(self, observed: Observations) -> str:
        return "asymptotic" if self.hypotheses.family.is_approximate(observed) else self.guarantee

    def list_assumptions(self, observed: Observations) -> list[str]:
        family = log_messages.describe_family(self.hypotheses.design.outcome)
        if self.hypotheses.family.is_approximate(observed):
            family = log_messages.NO_UNSEEN_TAIL
        model = [log_messages.INDEPENDENT, log_messages.STATIONARY, family]
        return model + self.hypotheses.list_assumptions()

    def describe_unusable_data(self, observed: Observations) -> str | None:
        """Why apparent evidence in a single run does not count yet."""
        hypotheses, seen = self.hypotheses, observed.seen
        if isinstance(hypotheses.family, VarianceChecked) and observed.unmeasured.any():
            return (
                "Some totals have no `variance`, so the spread is estimated from the differences "
                "between totals, which takes many of them. Send `variance` with each."
            )
        for side in (ABOVE, BELOW):
            if (unreliable := hypotheses.family.is_discounted(seen, side)) is None:
                return None
            blocked = unreliable & hypotheses.find_relevant_arms(observed, side) & (seen.n >= 10)
            if blocked.any():
                return (
                    f"Arm {hypotheses.arms[blocked.argmax()]}'s outcomes are too skewed or too "
                    "alike to count as normal yet. Send more, give `skewness` with totals, or use "
                    "the bounded family."
                )
        return None


@dataclass(frozen=True)
class Procedure:
    """Arms are drawn one by one. Subclasses hold what other ways of assigning need."""

    sampler: Sampler
    rule: StoppingRule

    @property
    def hypotheses(self) -> Hypotheses:
        return self.rule.hypotheses

    @property
    def design(self) -> Design:
        return self.rule.hypotheses.design

    def create_state(self, runs: int) -> ProcedureState:
        return self.sampler.create_state(runs) | self.rule.create_state(runs)

    def upgrade_state(self, earlier: ProcedureState) -> ProcedureState:
        """From the state of the previous rule version."""
        return self.create_state(1)
