"""Reads CSV text as rows of named cells, detecting the header and the separator."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO

from murphy.api import limits
from murphy.api.errors import suggest_name
from murphy.api.files.errors import locate_error, quote_cell
from murphy.errors import ValidationError

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
# Bytes that the encoding lacks, and the NULs of a workbook or of UTF-16 decoded as UTF-8.
_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
_ENCODING_ERROR = (
    "This is not text in the expected encoding. Save the sheet as CSV UTF-8, or name its "
    "encoding, as in `Content-Type: text/csv; charset=windows-1252` or `charset=utf-16`."
)
_SPLIT_NUMBER = re.compile(r",[-+]?\d+,\d+,")


def _normalize_heading(heading: str) -> str:
    return " ".join(heading.lower().split())


class CsvTable:
    """Supports repeated iteration, but only one iterator at a time."""

    def __init__(self, text: IO[str], known: Collection[str], ignored: Collection[str]) -> None:
        self._text = text
        self._row_length = 0
        self._header_line, self.separator, headings = self._find_header(known)
        self._width = len(headings)
        self._unnamed_indices = {index for index, name in enumerate(headings) if not name}
        self._columns: dict[str, int] = {}
        skipped = {"", *map(_normalize_heading, ignored)}
        for index, name in enumerate(headings):
            if name in skipped:
                continue
            if name in self._columns:
                raise locate_error(self._header_line, name, "This heading appears twice. Keep one.")
            if name not in known:
                hint = suggest_name(name[:50], known)
                message = f"Unknown column. {hint} To skip it, name it in the query's `ignore`."
                raise locate_error(self._header_line, name[:50], message)
            self._columns[name] = index

    def _read_lines(self) -> Iterator[str]:
        self._text.seek(0)
        line_number = self._row_length = 0
        try:
            while line := self._text.readline(limits.ROW_LENGTH + 1):
                line_number += 1
                self._row_length += len(line)
                if _INVALID_CHARACTER.search(line):
                    raise locate_error(line_number, None, _ENCODING_ERROR)
                if self._row_length > limits.ROW_LENGTH:
                    limit = f"Keep a row within {limits.ROW_LENGTH:,} characters."
                    raise locate_error(line_number, None, f"{limit} Is a quote open?")
                yield line
        except UnicodeError:
            raise ValidationError(_ENCODING_ERROR) from None

    def _find_header(self, known: Collection[str]) -> tuple[int, str, list[str]]:
        """The first line with two known headings. The lines above it are titles."""
        for line_number, line in enumerate(islice(self._read_lines(), _MAX_TITLE_LINES + 1), 1):
            self._row_length = 0
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                headings = list(map(_normalize_heading, cells))
                if len(set(headings).intersection(known)) >= 2:
                    return line_number, separator, headings
        raise ValidationError(
            "This file has no header. Start with a line such as `unit,value` or `arm,count,sum`, "
            f"separated by commas, semicolons, tabs or bars. The columns are {', '.join(known)}."
        )

    def read_rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each non-empty row's first line number, and its non-empty cells by column."""
        lines = self._read_lines()
        for _ in islice(lines, self._header_line):
            self._row_length = 0
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self._header_line + 1
        try:
            for cells in reader:
                self._row_length = 0
                if self._unnamed_indices or len(cells) > self._width:
                    self._check_extra_cells(line, cells)
                row = {
                    name: cell
                    for name, index in self._columns.items()
                    if index < len(cells) and (cell := cells[index].strip())
                }
                if row:
                    yield line, row
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            message = f"The quotes do not match ({error}). Double any quote inside a quoted cell."
            raise locate_error(line, None, message) from None

    def _check_extra_cells(self, line: int, cells: list[str]) -> None:
        """Empty cells may be missing or extra. A non-empty cell needs a heading."""
        hint = f"Quote any cell that holds {self.separator!r}"
        # Iterate over the row and not the header, which may be far wider.
        for index, cell in enumerate(cells):
            if cell.strip() and (index >= self._width or index in self._unnamed_indices):
                message = f"{quote_cell(cell)} has no heading. {hint}, or name the column."
                raise locate_error(line, str(index + 1), message)
        # An unquoted 0,5 spills into the next column, and pushes an empty cell off the end.
        is_too_wide = len(cells) > self._width and self.separator == ","
        if is_too_wide and _SPLIT_NUMBER.search(f",{','.join(cells)},"):
            raise locate_error(line, None, f"This row has more cells than the header. {hint}.")
