"""Errors that give a line and a column of a file."""

from murphy.errors import RequestError, ValidationError


def locate_error(
    line: int, column: str | None, message: str, error_class: type[RequestError] = ValidationError
) -> RequestError:
    if column is None:
        return error_class(f"Line {line}: {message}", [line])
    return error_class(f"Line {line}, column {column}: {message}", [line, column])


def quote_cell(cell: str) -> str:
    return f'"{cell[:40]}…"' if len(cell) > 40 else f'"{cell}"'
