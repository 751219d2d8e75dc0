"""What a test asks. Field names are the API's, and a stored document loads into these types.

A field's default must mean what its absence meant in earlier releases.
"""

from copy import replace
from typing import Any, ClassVar, Literal

from msgspec import Struct, structs

from murphy.stats.families import Family, get_family


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown field is from a newer release, and must not be ignored."""


class Question(Record, frozen=True, tag_field="type"):
    """Each subclass is in the module of its procedure."""

    verdicts: ClassVar[tuple[str, ...]]
    samplers: ClassVar[tuple[str, ...]]  # the values of `sampling.rule`, the default first

    def list_samplers(self) -> tuple[str, ...]:
        return self.samplers

    def list_arms(self) -> list[str] | None:
        """The arms' ids, if the question supplies them."""
        return None

    def get_control(self) -> str | None:
        return None

    def get_toxicity_target(self) -> float | None:
        """Set if the outcome itself is the toxicity."""
        return None


class Arm(Record, frozen=True):
    id: str
    label: str | None = None
    dose: float | None = None
    payload: Any = None


class Outcome(Record, frozen=True):
    family: str = "bernoulli"
    sigma: float | None = None
    low: float | None = None
    high: float | None = None
    window_seconds: float | None = None
    default: float | Literal["missing"] = "missing"
    grace_seconds: float = 0.0
    repeat: Literal["first", "sum"] = "first"

    def create_family(self) -> Family:
        return get_family(self.family, self.sigma, self.low, self.high)


class Sampling(Record, frozen=True):
    rule: str = ""  # `apply_defaults` sets it
    weights: dict[str, float] | None = None
    min_share: float | None = None
    min_control_share: float | None = None


class Stopping(Record, frozen=True):
    rule: str = "mixture"
    min_observations: int = 0
    max_observations: int | None = None
    min_seconds: float = 0.0
    expected_effect: float | None = None


class Safety(Record, frozen=True):
    target: float | None = None
    cohort_size: int = 3
    controls: int = 0
    cleared: bool = False


class Design[Q: Question = Any](Record, frozen=True):
    question: Q
    arms: tuple[Arm, ...] = ()
    outcome: Outcome = Outcome()
    delta: float = 0.05
    epsilon: float = 0.0
    sampling: Sampling = Sampling()
    stopping: Stopping = Stopping()
    assigned_by: Literal["service", "caller"] = "service"
    safety: Safety | None = None
    blinded: bool = False

    @property
    def is_guarded(self) -> bool:
        """Whether safety rules choose the doses."""
        return self.safety is not None and self.safety.target is not None


def list_differences(first: Design, second: Design) -> list[str]:
    """The fields in which two designs differ, other than in labels and the order of arms."""

    def normalize_design(design: Design) -> dict[str, Any]:
        arms = {arm.id: replace(arm, label=None) for arm in design.arms}
        return structs.asdict(design) | {"arms": arms}

    other = normalize_design(second)
    return [name for name, value in normalize_design(first).items() if value != other[name]]
