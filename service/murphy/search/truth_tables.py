"""A goal given as a table from patterns of results to success or failure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from murphy.errors import Path, ValidationError
from murphy.search.model import Dependencies, Gate
from murphy.search.strategies.progress import collect_ancestors

# Validation enumerates all 2ⁿ outcomes of the experiments that the table involves.
MAX_EXPERIMENTS = 20


class Row(NamedTuple):
    when: Mapping[int, bool]
    succeeds: bool


class _OutcomeSets:
    """Sets of complete outcomes, as the bits of an integer."""

    def __init__(self, experiments: Sequence[int], requires: Dependencies) -> None:
        self.experiments = experiments
        self.succeeds: dict[int, int] = {}
        size = 1
        for experiment in experiments:
            self.succeeds = {e: mask | mask << size for e, mask in self.succeeds.items()}
            self.succeeds[experiment] = ((1 << size) - 1) << size
            size *= 2
        self.possible = (1 << size) - 1
        for experiment in experiments:
            for required in requires[experiment]:
                self.possible &= ~self.succeeds[experiment] | self.succeeds[required]

    def match_row(self, row: Row) -> int:
        mask = self.possible
        for experiment, success in row.when.items():
            mask &= self.succeeds[experiment] if success else ~self.succeeds[experiment]
        return mask

    def format_example(self, mask: int, names: Sequence[str]) -> str:
        outcome = mask.bit_length() - 1
        return ", ".join(
            f"{names[experiment]} {'succeeds' if outcome >> index & 1 else 'fails'}"
            for index, experiment in enumerate(self.experiments)
        )


def _build_row_gate(row: Row) -> Gate:
    literals = (e if success else Gate(1, (e,), negated=True) for e, success in row.when.items())
    return Gate(len(row.when), tuple(literals))


def build_table_goal(
    rows: Sequence[Row],
    otherwise: bool | None,
    names: Sequence[str],
    requires: Dependencies,
    path: Path,
) -> Gate:
    involved = sorted(collect_ancestors((e for row in rows for e in row.when), requires))
    if len(involved) > MAX_EXPERIMENTS:
        raise ValidationError(
            f"A table may involve at most {MAX_EXPERIMENTS} experiments, with those that they "
            "require. Write the goal as a formula.",
            [*path, "table"],
        )
    outcomes = _OutcomeSets(involved, requires)
    decided = {True: 0, False: 0}
    for index, row in enumerate(rows):
        if not row.when:
            message = "Name an experiment, or use otherwise."
            raise ValidationError(message, [*path, "table", index, "when"])
        matched = outcomes.match_row(row)
        if conflict := matched & decided[not row.succeeds]:
            example = outcomes.format_example(conflict, names)
            message = f"This row contradicts an earlier one when {example}."
            raise ValidationError(message, [*path, "table", index])
        decided[row.succeeds] |= matched
    if otherwise is None and (undecided := outcomes.possible & ~(decided[True] | decided[False])):
        example = outcomes.format_example(undecided, names)
        message = f"No row decides when {example}. Add one, or otherwise."
        raise ValidationError(message, [*path, "table"])
    # The goal lists the rows of one result; the other is what remains.
    listed_result = not otherwise
    patterns = tuple(_build_row_gate(row) for row in rows if row.succeeds == listed_result)
    if not patterns:
        contradiction = Gate(2, (involved[0], Gate(1, (involved[0],), negated=True)))
        patterns = (contradiction,)
    return Gate(1, patterns, negated=not listed_result)
