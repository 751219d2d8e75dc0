"""Each parser as a function of bytes, with valid inputs to start from."""

import atexit
import io
import json
from collections.abc import Callable
from functools import cache
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

import click
from marshmallow import ValidationError

from murphy.api.files.chunks import ChunkSpool
from murphy.api.files.datetime_parser import DateTimeParser
from murphy.api.files.number_parser import NumberParser
from murphy.api.files.outcomes import COLUMNS, OutcomeReader
from murphy.api.files.table import CsvTable
from murphy.api.json_parser import parse_json
from murphy.api.schemas.design import Design
from murphy.api.schemas.search import AnalysisRequest
from murphy.api.schemas.simulations import SimulationRequest
from murphy.cli.files import read_document
from murphy.cli.verify import verify_file
from murphy.doses.history import format_history, parse_history
from murphy.errors import RequestError
from murphy.procedures.registry import apply_defaults, build_procedure, load_design
from murphy.search.parse import ExperimentIndex, parse_structure
from murphy.search.strategies.conditioning import apply_results
from murphy.search.strategies.serialization import parse_strategy
from murphy.store.database import open_database
from murphy.store.migrate import migrate_database
from murphy.store.store import Store
from murphy.webhooks.destinations import Destinations, parse_url
from tests.audit.support import encode_lines, export_records, recompute_chain, remove_seed
from tests.fuzz import samples
from tests.support.client import KEY, Api, Clock, build_totals


class Target(NamedTuple):
    parse: Callable[[bytes], object]
    samples: Callable[[], list]
    expected_errors: tuple
    inputs: int  # in the default run


TARGETS = {}


class InputRejectedError(Exception):
    """An expected rejection that the product does not raise as its own exception class."""


def register_target(name, examples, inputs, expected_errors=(RequestError, ValidationError)):
    def encode_samples():
        values = examples() if callable(examples) else examples
        return [(item if isinstance(item, str) else json.dumps(item)).encode() for item in values]

    def register_parser(parse):
        TARGETS[name] = Target(
            parse, encode_samples, (*expected_errors, InputRejectedError), inputs
        )
        return parse

    return register_parser


def _decode_text(data):
    return data.decode(errors="surrogateescape")


@cache
def _get_temp_directory():
    directory = TemporaryDirectory()
    atexit.register(directory.cleanup)
    return Path(directory.name)


@cache
def _get_service():
    clock = Clock()
    store = Store(open_database(str(_get_temp_directory() / "murphy.db")), clock)
    migrate_database(store.database)
    clock.stores.append(store)
    return Api.from_store(store), clock


@cache
def _get_live_test():
    return _get_service()[0].create_test(outcome={"family": "gaussian", "sigma": 1})


@cache
def _get_assigned_test():
    test = _get_service()[0].create_test()
    return test, test.next()["assignment"]


def _send_request(method, path, body=None, headers=()):
    response = _get_service()[0].send(method, path, body, headers)
    assert response.status_code < 500, response.text
    if response.status_code >= 400:
        assert response.json["detail"]
        raise InputRejectedError


@register_target("number", samples.NUMBERS, 10_000)
def fuzz_number(data):
    cell, parser = _decode_text(data), NumberParser(None, ";")
    parser.detect_format(cell, is_integer=False)
    value = parser.parse_cell(cell, is_integer=False)
    assert not isnan(value)


@register_target("moment", samples.DATETIMES, 3000)
def fuzz_moment(data):
    cell, parser = _decode_text(data), DateTimeParser(None, "Europe/Paris")
    parser.detect_format(cell)
    assert parser.parse_cell(cell).utcoffset() is not None


@register_target("table", samples.TABLES, 3000)
def fuzz_table(data):
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape", newline="")
    options = {"timezone": "UTC", "mode": "increment"}
    rows = OutcomeReader(CsvTable(text, COLUMNS, ["note"]), options).read_outcomes()
    for chunk in ChunkSpool(rows, io.BytesIO(), "service"):
        json.dumps(chunk, allow_nan=False)


@register_target("upload", samples.UPLOADS, 500)
def fuzz_upload(data):
    """A line for the charset, a line for the query, then the file."""
    charset, query, body, *_ = [*data.split(b"\n", 2), b"", b""]
    headers = {"Content-Type": f"text/csv; charset={quote(charset)}"}
    _send_request("POST", f"{_get_live_test().path}/outcomes?{quote(query, '=&%')}", body, headers)


@register_target("dose_history", samples.HISTORIES, 5000)
def fuzz_dose_history(data):
    cohorts = parse_history(_decode_text(data), 12, [])
    assert parse_history(format_history(cohorts), 12, []) == cohorts


@register_target("assignment_id", ["-1"], 200)
def fuzz_assignment_id(data):
    """What follows the test's token. Only one spelling names an assignment."""
    test, known = _get_assigned_test()
    name = known.removesuffix("-1") + _decode_text(data)
    body = json.dumps({"assignment": name, "value": 1}).encode()
    _send_request("POST", f"{test.path}/outcomes", body, {"Content-Type": "application/json"})
    assert name == known


@register_target(
    "authorization", [f"Bearer {KEY}", "Bearer sign-in.aVf0Zw.c2lnbmVk", "bearer murphy_a.b"], 500
)
def fuzz_authorization(data):
    header = b" ".join(data.splitlines()).decode("latin-1")
    _send_request("GET", "/v1/tests?limit=1", headers={"Authorization": header})
    assert KEY in header


@cache
def _build_exports():
    api, clock = _get_service()
    plain, windowed, trial = (api.create_test(seed=1, **design) for design in samples.EXPORTED)
    plain.report([build_totals("a", 9, 2, id="x"), {"arm": "b", "value": 1}])
    plain.post("pause")
    plain.post("resume")
    plain.report(build_totals("a", 900, 900))
    first, second, _ = windowed.post("assignments", {"units": ["u", "v", "w"]})["assignments"]
    windowed.report_value([first], 1)
    windowed.cancel(second["id"])
    clock.advance(100)
    windowed.post("void", {"units": ["u"]})
    trial.post("history", {"history": "1NNN 2NT", "reason": "Treated elsewhere"})
    trial.report_value(trial.assign(1), 1)
    exports = list(map(export_records, (plain, windowed, trial)))
    return exports + list(map(remove_seed, exports))


def _verify_export(export):
    try:
        verify_file(export, None)
    except click.ClickException as error:
        # The replay reports any exception as a discrepancy.
        if "MemoryError" in error.message:
            raise
        raise InputRejectedError from error


@register_target(
    "export", lambda: [b"".join(encode_lines(item)).decode() for item in _build_exports()], 500
)
def fuzz_export(data):
    _verify_export(io.BytesIO(data))


@register_target("forged_export", _build_exports, 700)
def fuzz_forged_export(data):
    """An array of records. They get a valid hash chain, and so reach the replay."""
    try:
        forged = encode_lines(recompute_chain(json.loads(data)))
    except Exception:
        raise InputRejectedError from None
    _verify_export(forged)


@register_target("search", samples.ANALYSES, 2500)
def fuzz_search(data):
    """A structure, with a strategy and results so far. Nothing is solved."""
    request = AnalysisRequest().load(parse_json(data))
    structure = parse_structure(request["structure"], [])
    if "strategy" in request:
        parse_strategy(structure, request["strategy"], [])
    if "results" in request:
        apply_results(
            structure, ExperimentIndex(structure.ids).resolve_keys(request["results"], []), []
        )


@register_target("design", samples.DESIGNS, 1500)
def fuzz_design(data):
    build_procedure(load_design(apply_defaults(Design().load(parse_json(data)))))


@register_target(
    "simulation", lambda: [read_document(path) for path in samples.SIMULATION_FILES], 1000
)
def fuzz_simulation(data):
    SimulationRequest().load(parse_json(data))


def _read_as_file(name, data):
    (_get_temp_directory() / name).write_bytes(data)
    return read_document(_get_temp_directory() / name)


@register_target("json_file", samples.ANALYSES, 1000)
def fuzz_json_file(data):
    _read_as_file("input.json", data)


@register_target("yaml_file", samples.YAML, 1000)
def fuzz_yaml_file(data):
    _read_as_file("input.yaml", data)


def _expect_helpful_error(parse, value, *expected_phrases):
    try:
        parse(value)
    except ValueError as error:
        if not any(phrase in str(error) for phrase in expected_phrases):
            raise
        raise InputRejectedError from error


@register_target("webhook_url", samples.URLS, 5000)
def fuzz_webhook_url(data):
    _expect_helpful_error(parse_url, _decode_text(data), "Give an http", "Leave out the user")


@register_target("webhook_host", samples.HOSTS, 5000)
def fuzz_webhook_host(data):
    _expect_helpful_error(Destinations, [_decode_text(data)], "is not HOST or HOST:PORT")
