"""Converts CSV rows to outcomes, validated by the same schemas as JSON."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from marshmallow import ValidationError

from murphy.api import limits
from murphy.api.bodies import FileTooLargeError
from murphy.api.errors import flatten_messages
from murphy.api.files.datetime_parser import DateTimeParser
from murphy.api.files.errors import locate_error, quote_cell
from murphy.api.files.number_parser import NumberParser
from murphy.api.files.table import CsvTable
from murphy.api.schemas import requests
from murphy.api.schemas.fields import Int, Number, OutcomeValue, Timestamp
from murphy.json_values import Json

_SCHEMAS = (requests.AssignmentOutcome, requests.UnitOutcome, requests.ArmOutcome, requests.Totals)
COLUMNS = {name: field for schema in _SCHEMAS for name, field in schema().fields.items()}

_INTEGER_COLUMNS = {name for name, field in COLUMNS.items() if isinstance(field, Int)}
_NUMERIC_COLUMNS = _INTEGER_COLUMNS | {
    name for name, field in COLUMNS.items() if isinstance(field, Number)
}
_TIME_COLUMNS = {name for name, field in COLUMNS.items() if isinstance(field, Timestamp)}
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}
# A long numeric id that a spreadsheet has rounded. Different ids would become duplicates.
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")

type Row = tuple[int, Json]


class OutcomeReader:
    def __init__(self, table: CsvTable, options: Json) -> None:
        self._table = table
        self._mode = options.get("mode")
        self._number_parser = NumberParser(options.get("decimal"), table.separator)
        self._datetime_parser = DateTimeParser(options.get("dates"), options.get("timezone"))
        self._valid_column_sets: set[tuple[str, ...]] = set()

    def read_outcomes(self) -> Iterator[Row]:
        """Yield each outcome with its line number."""
        self._detect_formats()
        load_cell = lru_cache(4096)(self._load_cell)
        for line, cells in self._table.read_rows():
            if self._mode and ("count" in cells or "sum" in cells):
                row_mode = cells.setdefault("mode", self._mode)
                if row_mode.lower() != self._mode:
                    raise locate_error(line, "mode", "This differs from the query's `mode`.")
            outcome = {}
            for name, cell in cells.items():
                try:
                    outcome[name] = load_cell(name, cell)
                except ValidationError as error:
                    _, message = next(flatten_messages(error.messages))
                    raise locate_error(line, name, message) from None
            if tuple(cells) not in self._valid_column_sets:
                self._check_column_set(line, cells)
            yield line, outcome

    def _detect_formats(self) -> None:
        """One unambiguous cell determines the format of the file's ambiguous cells."""
        for row_count, (_, cells) in enumerate(self._table.read_rows(), 1):
            if row_count > limits.FILE_ROWS:
                raise FileTooLargeError
            for name, cell in cells.items():
                if name in _NUMERIC_COLUMNS:
                    self._number_parser.detect_format(cell, name in _INTEGER_COLUMNS)
                elif name in _TIME_COLUMNS:
                    self._datetime_parser.detect_format(cell)

    def _load_cell(self, name: str, cell: str) -> Any:
        return COLUMNS[name].deserialize(self._convert_cell(name, cell))

    def _convert_cell(self, name: str, cell: str) -> Any:
        if name == "toxicity":
            return {**_BOOLEANS, "1": True, "0": False}.get(cell.lower(), cell)
        if name in _NUMERIC_COLUMNS:
            if isinstance(COLUMNS[name], OutcomeValue) and cell.lower() in _BOOLEANS:
                return _BOOLEANS[cell.lower()]
            return self._number_parser.parse_cell(cell, name in _INTEGER_COLUMNS)
        if name in _TIME_COLUMNS:
            return self._datetime_parser.parse_cell(cell).isoformat()
        if name in ("id", "unit") and _ROUNDED_ID.fullmatch(cell):
            raise ValidationError(
                f"{quote_cell(cell)} is an id that a spreadsheet has rounded. Take the ids from "
                "their source again, into a column formatted as text."
            )
        return cell.lower() if name == "mode" else cell

    def _check_column_set(self, line: int, cells: dict[str, str]) -> None:
        """Check that the filled columns match an outcome schema, once for each set of columns."""
        try:
            outcome = {name: self._convert_cell(name, cell) for name, cell in cells.items()}
            requests.OUTCOMES.deserialize(outcome)
        except ValidationError as error:
            path, message = next(flatten_messages(error.messages))
            column = str(path[0]) if path else None
            if column in cells and message.startswith("Unknown field"):
                message = (
                    "This does not go with the row's other cells. Leave it empty, or add "
                    f"ignore={column} to the query."
                )
            elif column == "mode":
                message = "Add mode=increment or mode=cumulative to the query, or fill this column."
            elif column and column not in cells:
                message = "This cell is empty or missing. Fill it, or leave the row out."
            raise locate_error(line, column, message) from None
        self._valid_column_sets.add(tuple(cells))
