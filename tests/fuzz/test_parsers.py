"""Every input gets a result or the product's own error, within the resource limits."""

import io
import json
import os
import re
import socket

import pytest

from murphy.api.files.table import CsvTable
from murphy.audit.errors import DiscrepancyError
from murphy.audit.export_parser import parse_header
from murphy.errors import ValidationError
from murphy.search.parse import parse_structure
from tests.fuzz import runner
from tests.fuzz.pathological import PATHOLOGICAL_CASES
from tests.fuzz.targets import TARGETS, Target

SEED = os.environ.get("MURPHY_FUZZ_SEED", "1")
SCALE = int(os.environ.get("MURPHY_FUZZ_SCALE", 1))


@pytest.fixture(scope="module")
def run_sandboxed():
    with runner.start_sandbox() as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_inputs(run_sandboxed, name):
    result_counts, failures = run_sandboxed(runner.fuzz_target, name, SEED, SCALE)
    assert failures == {}
    assert result_counts["accepted"] > 5
    assert result_counts["rejected"] > 5


@pytest.mark.parametrize("case", PATHOLOGICAL_CASES)
def test_pathological_inputs_at_ten_times_the_usual_size(run_sandboxed, case):
    assert run_sandboxed(runner.run_pathological_case, case)[1] == []


def build_head(**changes):
    fields = {"test": "t", "entries": 1, "log_hash": "", "design": {}, "rule_version": 1}
    return json.dumps(fields | {"token": "", "state": {}} | changes).encode()


@pytest.mark.parametrize("number", [b"NaN", b"-Infinity", b"1e999"])
def test_a_head_with_a_number_that_is_not_finite_is_rejected(number):
    line = build_head(state={"progress": 0.5})
    assert parse_header(line)["state"] == {"progress": 0.5}
    with pytest.raises(DiscrepancyError, match="not the head"):
        parse_header(line.replace(b"0.5", number))


def test_rows_far_narrower_than_the_header_keep_their_columns():
    text = "arm,,value,id" + "," * 20_000 + "\na,,1\n\nb\nb,x,1\n"
    rows = CsvTable(io.StringIO(text), ["arm", "value", "id"], []).read_rows()
    assert [next(rows), next(rows)] == [(2, {"arm": "a", "value": "1"}), (4, {"arm": "b"})]
    with pytest.raises(ValidationError, match='Line 5, column 2: "x" has no heading'):
        next(rows)


def test_sequences_pay_a_limited_number_of_shared_costs():
    build_input = PATHOLOGICAL_CASES["sequences with set-ups"][1]
    assert (
        len(parse_structure(json.loads(build_input(1001))["structure"], []).sequence_costs) == 1000
    )
    with pytest.raises(ValidationError, match="at most 1,000,000 costs"):
        parse_structure(json.loads(build_input(1002))["structure"], [])


def simulate_failure(data):
    match data:
        case b"raise":
            raise KeyError
        case b"hang":
            re.fullmatch("(a*)*b", "a" * 100)
        case b"grow":
            bytearray(2 * runner.EXTRA_MEMORY_BYTES)
        case b"connect":
            socket.socket()


def test_the_harness_detects_each_failure_mode(run_sandboxed):
    inputs = [b"raise", b"hang", b"grow", b"connect", b"behave"]
    result_counts, failures = run_sandboxed(
        runner.run_inputs, Target(simulate_failure, list, (), 0), inputs, 0.2
    )
    assert (result_counts, list(failures.values())) == ({"accepted": 1}, inputs[:-1])
