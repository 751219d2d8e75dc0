"""Moving a test from a rule version with a known fault to the version that fixes it."""

from copy import deepcopy

from murphy.engine.commands import SERVICE
from murphy.engine.repository import Repository
from murphy.engine.state import LiveTest
from murphy.engine.stored_totals import restore_variances
from murphy.engine.unit_of_work import UnitOfWork
from murphy.procedures.registry import is_verdict_in_doubt
from murphy.stats.checked_families import VarianceChecked


def upgrade_rule(work: UnitOfWork, version: int) -> None:
    """Conclusions of the earlier rule are discarded, and evidence is recomputed from the rows."""
    state, previous = work.state, work.definition.version
    work.bind_definition(work.definition.get_version(version))
    state.upgraded_version = version
    state.parts = {kind: state.parts.get(kind) or kind() for kind in work.definition.policies.parts}
    work.append_entry(SERVICE, "rule_upgraded", {"from": previous, "rule_version": version})
    state.procedure = work.definition.procedure.upgrade_state(state.procedure)
    if isinstance(work.definition.hypotheses.family, VarianceChecked):
        restore_variances(work)
    for monitor in work.monitors:
        monitor.on_upgrade(work)
    state.needs_evaluation = True


def needs_recheck(test: LiveTest) -> bool:
    """Whether a stopped test is shown under the fixed rule. Its log and decision never change."""
    is_stopped = test.state.status == "stopped"
    return is_stopped and is_verdict_in_doubt(test.design, test.definition.version)


def preview_upgrade(test: LiveTest, repository: Repository) -> LiveTest:
    """An upgraded copy, for reading. Its decision counts as one on revised data."""
    copy = LiveTest(test.definition, deepcopy(test.state))
    work = UnitOfWork(copy, repository, test.state.updated_at)
    upgrade_rule(work, test.definition.fixed_version or test.definition.version)
    work.state.is_revised = True
    return LiveTest(work.definition, work.state)
