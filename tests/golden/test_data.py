"""The recorded files are unchanged, and cover what release 0.1.0 could store."""

from hashlib import sha256
from pathlib import Path

import pytest

from tests.golden.databases import DATA_DIRECTORY, load_cases, load_exports
from tests.golden.player import parse_json_lines

LOG_KINDS = {
    *("created", "relabelled", "restored", "paused", "resumed", "stopped", "archived"),
    *("unarchived", "assigned", "allocated", "outcome", "added", "pooled", "continued", "late"),
    *("expired", "windows_held", "cancelled", "voided", "corrected", "warning", "acknowledged"),
    *("vouched", "minimum_time_reached", "judged", "decided", "review_started", "reviewed"),
    *("review_failed", "toxicity", "toxicity_corrected", "not_evaluable", "dose_given"),
    *("overdose", "arm_closed", "arm_reopened", "imported"),
}
DESIGN_VALUES = {
    "question.type": {
        *("threshold", "best_arm", "beats_control", "best_move", "best_strategy"),
        "tolerated_dose",
    },
    "question.mode": {"samples", "searches"},
    "outcome.family": {"bernoulli", "gaussian", "poisson", "exponential", "bounded"},
    "sampling.rule": {"murphy", "thompson", "lcb", "uniform", "fixed", "certificate", "boin"},
    "stopping.rule": {"mixture", "aggregate", "glrt", "box"},
    "assigned_by": {"service", "caller"},
    "safety.cleared": {True},
}


@pytest.fixture(scope="module")
def exports():
    return list(map(parse_json_lines, load_exports("0.1.0", "jsonl").values()))


def test_files_match_pinned_checksums():
    lines = Path(__file__).with_name("SHA256SUMS").read_text().splitlines()
    expected = {name: checksum for checksum, name in map(str.split, lines)}
    actual = {
        path.relative_to(DATA_DIRECTORY.parent).as_posix(): sha256(path.read_bytes()).hexdigest()
        for path in DATA_DIRECTORY.glob("*/*")
    }
    assert actual == expected, "A release's data must never be recorded again. See README.md."


def test_stored_logs_have_every_kind(exports):
    assert {entry["kind"] for _, *entries in exports for entry in entries} == LOG_KINDS


def test_replayed_logs_have_every_kind():
    kinds = {
        entry["kind"]
        for source in ("empty", "backup")
        for steps in load_cases("0.1.0", source).values()
        for step in steps
        if step["type"] == "audit"
        for entry in step["expected"]["entries"]
    }
    assert kinds == LOG_KINDS


@pytest.mark.parametrize("path", DESIGN_VALUES)
def test_running_tests_have_every_design_value(exports, path):
    values = [head["design"] for head, *_ in exports if head["state"]["status"] == "running"]
    for name in path.split("."):
        values = [value[name] for value in values if name in value]
    assert set(values) == DESIGN_VALUES[path]


def test_every_stored_design_has_a_repeated_creation(exports):
    statuses = {
        step["body"]["id"]: step["expected"]["status"]
        for step in load_cases("0.1.0", "stored")["creations"]
        if step["type"] == "request"
    }
    assert statuses == {head["test"]: 200 for head, *_ in exports}
