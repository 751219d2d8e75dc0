"""The part of a test that is fixed at creation."""

import secrets
from collections.abc import Callable

from murphy.engine.policies.registry import build_policies
from murphy.json_values import Json
from murphy.procedures.interfaces import Procedure
from murphy.procedures.registry import build_procedure, get_latest_version, load_design
from murphy.stats.streams import Streams

_MAX_DIGITS = 18  # of a position, which the databases hold in 64 bits


def append_token(tokens: str, position: int) -> str:
    """After a restore, ids from `position` on must differ from those issued after the backup."""
    return f"{tokens} {position}:{secrets.token_hex(4)}"


class Definition:
    def __init__(
        self,
        document: Json,
        seed: str,
        token: str,
        version: int | None = None,
        wrap_procedure: Callable[[Procedure], Procedure] = lambda procedure: procedure,
    ) -> None:
        """`document` is the design as stored. Without a `version`, the rule is the latest."""
        self.document = document
        self.design = load_design(document)
        self.version = version or get_latest_version(self.design)
        self.procedure = wrap_procedure(build_procedure(self.design, self.version))
        self.policies = build_policies(self.procedure)
        self.hypotheses = self.procedure.hypotheses
        self.streams = Streams.from_seed(seed)
        self.arms = self.hypotheses.arms
        self.arm_index = {arm: index for index, arm in enumerate(self.arms)}
        # In every assignment id, so that another test's ids are rejected, not miscounted.
        self.token, *later = token.split(" ")
        pairs = (each.split(":") for each in reversed(later))
        self._later_tokens = [(int(start), each) for start, each in pairs]

    def serves_known_units(self, status: str) -> bool:
        """Serving an enrolled unit the control in a pause would credit its outcome wrongly."""
        return status == "running" or (status == "paused" and self.hypotheses.control is not None)

    def get_payload(self, arm: str) -> object:
        """A move that is not a leaf has none."""
        return self.design.arms[self.arm_index[arm]].payload if arm in self.arm_index else None

    def format_assignment_id(self, position: int) -> str:
        for start, token in self._later_tokens:
            if position >= start:
                return f"{token}-{position}"
        return f"{self.token}-{position}"

    def parse_assignment_id(self, assignment_id: str) -> int:
        """Its position, or 0 if the id is not this test's."""
        digits = assignment_id.partition("-")[2]
        position = int(digits) if digits.isdecimal() and len(digits) <= _MAX_DIGITS else 0
        is_valid = assignment_id == self.format_assignment_id(position)
        return position if is_valid and self.starts_assignment(position) else 0

    def starts_assignment(self, position: int) -> bool:
        return (position - 1) % self.policies.assignment.width == 0

    def compute_expiry(self, assigned_at: float) -> float | None:
        window, grace = self.design.outcome.window_seconds, self.design.outcome.grace_seconds
        return None if window is None else assigned_at + window + grace
