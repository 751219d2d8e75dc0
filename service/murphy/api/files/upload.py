"""Imports a CSV file of outcomes atomically."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from tempfile import TemporaryFile
from unicodedata import normalize

from murphy.api.files.chunks import CHUNK_SIZE, ChunkSpool
from murphy.api.files.errors import locate_error, quote_cell
from murphy.api.files.outcomes import COLUMNS, OutcomeReader, Row
from murphy.api.files.table import CsvTable
from murphy.api.operation import RequestContext
from murphy.api.problems import ParameterError
from murphy.design import Outcome
from murphy.engine.commands import Idempotency, ReportAndAssign
from murphy.engine.summands import find_summand_error
from murphy.engine.values import find_value_error
from murphy.errors import RequestError
from murphy.json_values import Json
from murphy.store.lock_waiters import LockWaitLimiter

# Python also has codecs, such as unicode_escape, that are not character sets.
_CHARSETS = re.compile(
    r"utf-(8|16|32).*|ascii|cp\d+|iso8859.*|mac-.*|koi8.*|euc_.*|gb.*|big5.*|shift.*"
)
# Each upload holds one or two chunks in memory.
_upload_limiter = LockWaitLimiter(2, "Other uploads are in progress. Send this one again later.")


def _resolve_codec(charset: str) -> str:
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset).name
        if _CHARSETS.fullmatch(name):
            return "utf-8-sig" if name == "utf-8" else name
    raise ParameterError({"Content-Type": "Give a known charset, such as utf-8 or windows-1252."})


def _derive_chunk_idempotency(parent: Idempotency | None, index: int) -> Idempotency | None:
    """A retry finds a receipt for every chunk, since they were committed together.

    No caller's key contains a tab. If CHUNK_SIZE changes, a retry is rejected, not counted again.
    """
    if parent is None:
        return None
    key = f"{parent.key}\t{index}" if index else parent.key
    return Idempotency(key, f"{parent.fingerprint}/{CHUNK_SIZE}")


def _find_equivalent_arm(name: str, arms: set[str]) -> str | None:
    """The arm whose id differs from `name` only in Unicode normalization, as in macOS files."""
    matches = [arm for arm in arms if normalize("NFC", arm) == normalize("NFC", name)]
    return matches[0] if len(matches) == 1 else None


def _validate_rows(rows: Iterable[Row], status: Json) -> Iterator[Row]:
    """The engine would find these errors too, but only while blocking the test's other writers."""
    model = Outcome(**status["outcome"])
    family = model.create_family()
    find_unit_error = find_summand_error if model.repeat == "sum" else find_value_error
    arms = {arm["id"] for arm in status["arms"]}
    find_arm = cache(lambda name: _find_equivalent_arm(name, arms))
    for line, outcome in rows:
        if "arm" in outcome and (name := outcome["arm"]) not in arms:
            if (arm := find_arm(name)) is None:
                message = f"This test has no arm {quote_cell(name)}. Use an arm's id."
                raise locate_error(line, "arm", message)
            outcome["arm"] = arm
        find_error = find_value_error if "arm" in outcome else find_unit_error
        if "value" in outcome and (detail := find_error(family, outcome["value"])):
            raise locate_error(line, "value", detail)
        yield line, outcome


def import_csv(context: RequestContext, test_id: str, charset: str) -> Json:
    status = context.store.reader.get_status(test_id)
    file, ignored = context.body, context.query.get("ignore", "").split(",")
    with (
        _upload_limiter.acquire_slot(test_id),
        io.TextIOWrapper(file, _resolve_codec(charset), "surrogateescape", newline="") as text,
        TemporaryFile() as spool,
    ):
        rows = OutcomeReader(CsvTable(text, COLUMNS, ignored), context.query).read_outcomes()
        chunks = ChunkSpool(_validate_rows(rows, status), spool, status["assigned_by"])
        return _submit_chunks(context, test_id, chunks)


def _submit_chunks(context: RequestContext, test_id: str, chunks: ChunkSpool) -> Json:
    current_rows: list[Row] = []
    padding_count = 0

    def generate_commands() -> Iterator[ReportAndAssign]:
        nonlocal current_rows, padding_count
        for index, chunk in enumerate(chunks):
            current_rows = chunk.rows + chunk.padding
            padding_count += len(chunk.padding)
            idempotency = _derive_chunk_idempotency(context.idempotency, index)
            origin: Json = context.origin | {"idempotency": idempotency}
            yield ReportAndAssign(outcomes=[outcome for _, outcome in current_rows], **origin)

    try:
        response = context.store.writer.submit_chunks(test_id, generate_commands())
    except RequestError as error:
        match error.field_errors:
            case [([int(index), str(column)], message), *_]:
                raise locate_error(current_rows[index][0], column, message, type(error)) from None
        raise
    return response | {"duplicates": response["duplicates"] - padding_count}
