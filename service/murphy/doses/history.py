"""Histories such as `1NNN 2NTN`: a dose from 1, then N (none) or T (toxicity) for each patient."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from murphy.errors import Path, ValidationError

_COHORT = re.compile(r"([0-9]*)([NT]*)\s*")


class Cohort(NamedTuple):
    dose: int  # from 0
    toxicities: tuple[bool, ...]


def parse_history(text: str, doses: int, path: Path) -> list[Cohort]:
    """An error names its character, counted from 1. `path` locates the text in a request."""

    def build_error(expected: str, index: int) -> ValidationError:
        found = ascii(text[index]) if index < len(text) else "the end"
        return ValidationError(
            f"At position {index + 1}: expected {expected}, but found {found}.", path
        )

    cohorts = []
    index = len(text) - len(text.lstrip())
    while index < len(text):
        match = _COHORT.match(text, index)
        assert match is not None  # every part is optional
        number, patients = match.groups()
        if not number:
            in_cohort = index > 0 and text[index - 1] in "NT"
            raise build_error("N, T or a dose number" if in_cohort else "a dose number", index)
        if len(number) > len(str(doses)) or not 1 <= int(number) <= doses:
            raise ValidationError(
                f"At position {index + 1}: a dose number is from 1 to {doses}.", path
            )
        if not patients:
            raise build_error("N or T", match.end(1))
        cohorts.append(Cohort(int(number) - 1, tuple(letter == "T" for letter in patients)))
        index = match.end()
    return cohorts


def format_history(cohorts: Iterable[Cohort]) -> str:
    return " ".join(
        f"{dose + 1}{''.join('NT'[toxic] for toxic in toxicities)}" for dose, toxicities in cohorts
    )
