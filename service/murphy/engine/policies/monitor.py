"""A monitor follows a test's events, keeps its own part of the state, and may hold the verdict."""

from collections.abc import Sequence

from murphy.engine.commands import Command
from murphy.engine.repository import Assignment, OutcomeGroup
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json


class Monitor:
    """Every hook does nothing by default. A `sign` of -1 removes what was counted before."""

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        """The response, or None for a command that is not this monitor's."""
        return None

    def on_outcomes(
        self, work: UnitOfWork, groups: Sequence[OutcomeGroup], to_prefix: bool, sign: int
    ) -> None:
        """Called when outcomes arrive, and again when they join the settled prefix."""

    def on_all_settled(self, work: UnitOfWork) -> None:
        """No assignment is open, so every outcome joins the prefix."""

    def on_losses(self, work: UnitOfWork, lost: Sequence[Assignment], sign: int) -> None: ...

    def on_revision(self, work: UnitOfWork) -> None:
        """Counted outcomes have been corrected or voided."""

    def on_vouch(self, work: UnitOfWork) -> None:
        """Before the losses are discarded."""

    def on_stop(self, work: UnitOfWork) -> None: ...

    def check_data(self, work: UnitOfWork) -> bool:
        """Before each evaluation. True holds the verdict."""
        return False

    def before_assigning(self, work: UnitOfWork) -> None:
        """Once in each transaction, after any evaluation."""

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        """Entries of `waiting_for`, by reason."""
        return {}

    def list_warnings(self, test: LiveTest) -> list[Json]:
        return []

    def list_assumptions(self, test: LiveTest) -> list[str]:
        return []

    def build_details(self, test: LiveTest) -> Json:
        """Further fields of the status. `arms` has a dict for each arm."""
        return {}
