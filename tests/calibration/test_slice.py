"""A seeded slice of the calibration matrix."""

import pytest

from benchmarks.calibration.__main__ import main
from benchmarks.calibration.matrix import CELLS
from benchmarks.calibration.measurement import measure_cells

CELLS_BY_NAME = {cell.name: cell for cell in CELLS}
RUN_COUNT = 20

# Each cell, with the flag that rule version 1 gets on it.
VERSION_1_FLAGS = {
    "A1/nearly-equal-totals": "error",
    "A1/daily-totals": "error",
    "A2/overdispersed": "error",
    "A3/revenue": "error",
    "A4/corrections/allocation": "error",
    "A4/corrections/caller": "error",
    "A5/one-arm-per-request": "error",
    "A6/ramp": "error",
    "A7/negative-control": "error",
    "A8/unequal-lateness": "error",
    "A9/events-before-assignment": "error",
    "A10/zero-then-conversion": "error",
    "A11/refunds": "error",
    "B3/spend/caller/increments": "fault",
    "B3/spend/allocation/increments": "fault",
    "threshold-above/caller/values/sigma+wrong3": "error",
    "best_move/caller/increments/sigma+wrong3": "coverage",
}
OTHER_CELLS = [
    "A12/acknowledged-mismatch",
    "A12/outcomes-after-stop",
    "A12/correction-after-stop",
    "A13/harm-during-min-seconds",
    "A13/winner-interval",
    "A14/forecast",
    "threshold-below/caller/cumulative/poisson+overdispersed-severe",
    "threshold-tree-below/caller/cumulative/gaussian+lognormal2",
    "best_arm/thompson/increments/bernoulli+drift",
    "beats_control/service/values/bernoulli+drift",
    "beats_control-relative/caller/increments/sigma+negative",
    "best_strategy/caller/increments/bernoulli",
    "dose-threshold/service/patients/sigma+wrong3",
]


def measure_cell(name, rule_version=None):
    (result,) = measure_cells([CELLS_BY_NAME[name]], RUN_COUNT, rule_version=rule_version)
    return result


@pytest.mark.parametrize("name", [*VERSION_1_FLAGS, *OTHER_CELLS])
def test_latest_version_is_not_flagged(name):
    assert measure_cell(name).list_flags() == []


@pytest.mark.parametrize(("name", "flag"), VERSION_1_FLAGS.items())
def test_version_1_is_flagged(name, flag):
    assert flag in measure_cell(name, rule_version=1).list_flags()


def test_cell_names_are_unique():
    assert len(CELLS_BY_NAME) == len(CELLS)


def test_command_exits_with_1_for_a_flagged_cell(capsys):
    assert main(["--runs", "3", "--rule-version", "1", "A1/nearly"]) == 1
    assert "FLAG A1/nearly-equal-totals" in capsys.readouterr().out
    assert main(["--runs", "3", "A1/nearly"]) == 0


def test_command_rejects_a_filter_without_matches(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["A1/nearly", "no-such-cell"])
    assert "'no-such-cell' matches no cell" in capsys.readouterr().err
