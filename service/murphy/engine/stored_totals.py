"""Recovering, from the log, the variances that rule version 1 dropped from totals."""

from collections import defaultdict

from murphy.engine.repository import EMPTY
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.values import compute_stats
from murphy.errors import ValidationError
from murphy.stats.sufficient_stats import SufficientStats


def restore_variances(work: UnitOfWork) -> None:
    """A group with totals of unknown variance keeps none, not just the spread between them."""
    family, observed = work.definition.hypotheses.family, work.state.observed
    by_position: dict[int, list[SufficientStats]] = defaultdict(list)
    running: dict[tuple[str, int | None], SufficientStats] = defaultdict(lambda: EMPTY)
    for totals in work.rows.repository.iterate_totals():
        key, added = (totals["arm"], totals.get("allocation")), totals["added"]
        try:
            stats = compute_stats(family, totals, running[key])
        except ValidationError:
            stats = EMPTY  # version 1 did not validate the variance
        if stats.n != added["n"]:
            stats = SufficientStats(added["n"], added["total"])
        running[key] = running[key].merge_with(stats)
        by_position[totals.get("position", 0)].append(stats)

    observed.unmeasured[:] = 0
    for row in work.rows.iterate_between(0, work.state.last_position + 1):
        if row.stats.n > 1 and (parts := by_position.get(row.position)):
            merged = EMPTY
            for stats in parts:
                merged = merged.merge_with(stats)
            is_corrected = (merged.n, round(merged.total, 6)) != (
                row.stats.n,
                round(row.stats.total, 6),
            )
            is_unknown = is_corrected or any(stats.count_unmeasured() for stats in parts)
            new = SufficientStats(row.stats.n, row.stats.total, *(() if is_unknown else merged[2:]))
            is_settled = row.position <= work.state.prefix_end
            for by_arm in (observed.seen, observed.prefix) if is_settled else (observed.seen,):
                by_arm.subtract_at((0, row.arm), row.stats)
                by_arm.add_at((0, row.arm), new)
            row.stats = new
            work.rows.save_assignment(row)
        observed.unmeasured[0, row.arm] += row.stats.count_unmeasured()
