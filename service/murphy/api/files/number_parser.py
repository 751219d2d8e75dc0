"""Parses numbers in the formats that spreadsheets write."""

import re

from marshmallow import ValidationError

from murphy.api.files.errors import quote_cell

DECIMAL_MARKS = {"point": ".", "comma": ","}

_ASCII_TRANSLATION = str.maketrans("−’\u00a0\u202f\u2009０１２３４５６７８９．", "-'   0123456789.")
_CURRENCY = re.compile(r" ?[$€£¥₹] ?")


def _compile_number_pattern(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two before the last are Indian: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{other} '])(?:(?:\d{{3}}(?P=by))*|(?:\d\d(?P=by))*)\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_PATTERNS_BY_MARK = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}


def _parse_candidates(cell: str) -> dict[str, float]:
    """The value for each decimal mark with which `cell` is a valid number."""
    text = _CURRENCY.sub("", cell.translate(_ASCII_TRANSLATION), count=1)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    candidates = {}
    for mark, pattern in _PATTERNS_BY_MARK.items():
        if match := pattern.fullmatch(text):
            ungrouped = text.replace(match["by"], "") if match["by"] else text
            candidates[mark] = float(ungrouped.replace(mark, ".")) / scale
    return candidates


class NumberParser:
    """Parses one file's numbers. Pass every cell to `detect_format` before calling `parse_cell`."""

    def __init__(self, decimal: str | None, separator: str) -> None:
        self._explicit_mark = DECIMAL_MARKS.get(decimal or "")
        self._comma_separated = separator == ","
        self._detected_marks: set[str] = set()
        self._currency: str | None = None

    def detect_format(self, cell: str, is_integer: bool) -> None:
        if "." in cell or "," in cell:
            candidates = _parse_candidates(cell)
            if is_integer:
                candidates = {
                    mark: value for mark, value in candidates.items() if value.is_integer()
                }
            if len(candidates) == 1:
                self._detected_marks.update(candidates)

    def parse_cell(self, cell: str, is_integer: bool) -> float:
        self._check_currency(cell)
        candidates = _parse_candidates(cell)
        if not candidates:
            raise ValidationError(f"{quote_cell(cell)} is not a number.")
        if self._explicit_mark:
            if self._explicit_mark not in candidates:
                raise ValidationError(f"{quote_cell(cell)} does not fit the query's `decimal`.")
            return candidates[self._explicit_mark]
        if len(values := set(candidates.values())) == 1:
            return values.pop()
        if len(self._detected_marks) == 1:
            return candidates[next(iter(self._detected_marks))]
        # In a comma-separated file, 1.234 is a decimal and a count of "1,000" is a thousand.
        if self._comma_separated and not self._detected_marks and is_integer == ("," in cell):
            return candidates["."]
        raise ValidationError(
            f"{quote_cell(cell)} is ambiguous: {candidates['.']:g} with a decimal point, "
            f"{candidates[',']:g} with a decimal comma. "
            "Add decimal=point or decimal=comma to the query."
        )

    def _check_currency(self, cell: str) -> None:
        if match := _CURRENCY.search(cell):
            self._currency = self._currency or match[0].strip()
            if self._currency not in cell:
                raise ValidationError(f"Earlier amounts are in {self._currency}. Use one currency.")
