"""Parsing the reported results of one search."""

from collections.abc import Mapping
from functools import cache

from murphy.errors import Path, ValidationError
from murphy.search.model import Structure
from murphy.search.strategies.progress import GoalTracker, StepBudget


def parse_results(
    structure: Structure, results: Mapping[str, bool], is_complete: bool, path: Path
) -> dict[int, bool]:
    """The experiments that ran, without the failures that `requires` only implies."""
    ids, ran = structure.ids, {}

    @cache
    def is_blocked(experiment: int) -> bool:
        return any(
            results.get(ids[required]) is False or is_blocked(required)
            for required in structure.requires[experiment]
        )

    for name, succeeded in results.items():
        if name not in ids:
            message = "The structure has no such experiment. Use an id from it."
            raise ValidationError(message, [*path, name])
        if is_blocked(experiment := ids.index(name)):
            if succeeded:
                message = "This cannot have succeeded: an experiment that it requires failed."
                raise ValidationError(message, [*path, name])
            continue
        for required in structure.requires[experiment]:
            if ids[required] not in results:
                message = f"Give the result of {ids[required]} too, which this requires."
                raise ValidationError(message, [*path, name])
        ran[experiment] = succeeded
    if is_complete:
        _require_decided(structure, ran, path)
    return ran


def _require_decided(structure: Structure, ran: Mapping[int, bool], path: Path) -> None:
    """A report closes its search, so one sent step by step would lose the later results."""
    tracker = GoalTracker(structure, StepBudget(path))
    progress = tracker.start
    for experiment, succeeded in ran.items():
        progress = tracker.apply_outcome(progress, experiment, succeeded)
    if tracker.get_result(progress) is None:
        raise ValidationError(
            "These results leave the goal undecided. Report a search once, when it ends, and add "
            '"cut_short": true if it ended early.',
            path,
        )
