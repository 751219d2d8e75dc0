"""The covering set of cells, named QUESTION/ASSIGNER/FORM/DATA."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from benchmarks.calibration import distributions as data
from benchmarks.calibration.cells import Cell, build_cell
from benchmarks.calibration.regressions import REGRESSION_CELLS

_DRIFT, _WEEKDAY = data.BERNOULLI.add_drift("drift"), data.BERNOULLI.add_drift("weekday")
_GAUSSIAN_DRIFT, _POISSON_WEEKDAY = (
    data.GAUSSIAN.add_drift("drift"),
    data.POISSON.add_drift("weekday"),
)

# Question, assigner, form, and a distribution for each cell.
_ROWS = [
    # Thresholds. Drift lowers the mean, so it applies only where `above` is the wrong verdict.
    ("threshold-above", "service", "values", [data.BERNOULLI, data.GAUSSIAN, data.POISSON]),
    ("threshold-below", "service", "values", [data.SIGMA, data.EXPONENTIAL, data.BOUNDED]),
    ("threshold-above", "caller", "values", [data.OVERDISPERSED_MILD, data.OVERDISPERSED]),
    ("threshold-above", "caller", "values", [data.SIGMA_WRONG_MILD, data.SIGMA_WRONG, data.HUGE]),
    ("threshold-below", "caller", "values", [data.OVERDISPERSED, data.POISSON_ZEROS]),
    ("threshold-below", "caller", "values", [data.EXPONENTIAL_ZEROS, data.EXPONENTIAL_LOGNORMAL]),
    ("threshold-below", "caller", "values", [data.LOGNORMAL_1, data.LOGNORMAL_2]),
    ("threshold-above", "caller", "increments", [_DRIFT, _POISSON_WEEKDAY, data.REVENUE]),
    ("threshold-below", "caller", "increments", [data.LOGNORMAL_2, data.REVENUE, data.SIGMA_WRONG]),
    ("threshold-above", "caller", "increments-no-variance", [data.POISSON, data.OVERDISPERSED]),
    ("threshold-below", "caller", "increments-no-variance", [data.SIGMA_WRONG, data.EXPONENTIAL]),
    ("threshold-below", "caller", "cumulative", [data.BOUNDED, data.HUGE, data.OVERDISPERSED]),
    ("threshold-below", "caller", "file", [data.NEGATIVE]),
    ("threshold-above", "caller", "corrections", [data.BERNOULLI]),
    ("threshold-above", "service", "voids", [data.BOUNDED]),
    ("threshold-above", "service", "window", [data.BERNOULLI]),
    ("threshold-below", "service", "sums", [data.POISSON]),
    ("threshold-max-above", "service", "values", [data.BERNOULLI_RARE, data.OVERDISPERSED]),
    ("threshold-max-above", "thompson", "increments", [data.SIGMA_HUGE]),
    ("threshold-max-above", "caller", "increments-by-arm", [_WEEKDAY]),
    ("threshold-min-below", "service", "values", [data.LOGNORMAL_1]),
    ("threshold-min-below", "caller", "file-sorted", [data.SIGMA_WRONG_MILD]),
    # Trees.
    ("threshold-tree-above", "service", "values", [data.BERNOULLI]),
    ("threshold-tree-above", "caller", "increments", [data.SIGMA_WRONG]),
    ("threshold-tree-below", "caller", "cumulative", [data.OVERDISPERSED, data.LOGNORMAL_2]),
    ("best_move", "service", "values", [data.BERNOULLI]),
    ("best_move", "caller", "increments", [data.GAUSSIAN, data.OVERDISPERSED, data.SIGMA_WRONG]),
    ("best_move", "caller", "cumulative", [data.BOUNDED, data.EXPONENTIAL_ZEROS]),
    # The best arm.
    ("best_arm", "service", "values", [data.BERNOULLI, data.LOGNORMAL_2]),
    ("best_arm", "service", "window-late-equal", [data.BERNOULLI]),
    ("best_arm", "allocation", "increments", [_DRIFT, data.EXPONENTIAL, data.SIGMA_WRONG]),
    ("best_arm", "thompson", "increments", [data.BERNOULLI, _DRIFT, data.OVERDISPERSED]),
    ("best_arm", "ramp", "cumulative", [_GAUSSIAN_DRIFT]),
    ("best_arm", "caller", "increments-by-arm", [_WEEKDAY]),
    ("best_arm-epsilon", "service", "file", [data.BOUNDED]),
    ("best_arm-epsilon", "allocation", "cumulative", [_POISSON_WEEKDAY]),
    ("best_arm-epsilon", "weights", "increments", [data.SIGMA_WRONG_MILD]),
    # Against a control, assigned by the service.
    ("beats_control", "service", "values", [*data.CLEAN, _DRIFT, data.REVENUE]),
    ("beats_control", "service", "file-sorted", [_WEEKDAY]),
    ("beats_control", "service", "window-late-equal", [_DRIFT]),
    ("beats_control", "service", "sums", [data.BOUNDED, data.OVERDISPERSED]),
    ("beats_control", "service", "voids", [data.BERNOULLI]),
    ("beats_control", "allocation", "increments", [data.BERNOULLI, data.BOUNDED, data.HUGE]),
    ("beats_control", "allocation", "increments", [data.OVERDISPERSED, data.LOGNORMAL_2]),
    ("beats_control", "allocation", "increments-no-variance", [data.SIGMA, data.EXPONENTIAL]),
    ("beats_control", "allocation", "increments-no-variance", [data.OVERDISPERSED]),
    ("beats_control", "allocation", "cumulative", [_WEEKDAY, data.REVENUE, data.SIGMA_NEGATIVE]),
    ("beats_control", "allocation", "file-sorted", [data.POISSON_ZEROS]),
    ("beats_control", "allocation", "corrections", [data.POISSON]),
    # Against a control, assigned by the caller.
    ("beats_control", "caller", "values", [data.BERNOULLI, data.SIGMA_WRONG, _DRIFT]),
    ("beats_control", "caller", "increments", [data.GAUSSIAN, data.OVERDISPERSED_MILD]),
    ("beats_control", "caller", "increments", [data.EXPONENTIAL_LOGNORMAL, data.REVENUE]),
    ("beats_control", "caller", "increments-no-variance", [data.POISSON, data.OVERDISPERSED]),
    ("beats_control", "caller", "increments-by-arm", [_GAUSSIAN_DRIFT]),
    ("beats_control", "caller", "cumulative", [_WEEKDAY, data.HUGE]),
    ("beats_control", "caller", "file", [data.LOGNORMAL_1]),
    ("beats_control", "caller", "file-sorted", [_DRIFT]),
    ("beats_control", "weights", "values", [_WEEKDAY]),
    ("beats_control", "weights", "increments", [_DRIFT, data.POISSON_ZEROS]),
    ("beats_control", "weights", "cumulative", [data.BOUNDED]),
    ("beats_control", "weights", "corrections", [data.BERNOULLI]),
    ("beats_control", "ramp", "values", [_DRIFT]),
    ("beats_control", "ramp", "increments", [data.BERNOULLI, data.LOGNORMAL_2]),
    ("beats_control", "ramp", "file-sorted", [_GAUSSIAN_DRIFT]),
    ("beats_control", "thompson", "values", [_DRIFT]),
    ("beats_control", "thompson", "increments", [data.GAUSSIAN]),
    # Margins, goals and more arms.
    ("beats_control-4-arms", "allocation", "increments", [_DRIFT]),
    ("beats_control-min", "caller", "increments", [data.EXPONENTIAL_ZEROS]),
    ("beats_control-margin", "allocation", "increments", [_DRIFT, data.SIGMA_HUGE]),
    ("beats_control-margin", "caller", "cumulative", [data.OVERDISPERSED]),
    ("beats_control-noninferior", "weights", "increments", [data.BERNOULLI]),
    ("beats_control-relative", "allocation", "increments", [data.BERNOULLI, data.NEGATIVE]),
    ("beats_control-relative", "caller", "increments", [data.SIGMA_NEGATIVE, data.LOGNORMAL_1]),
    ("beats_control-none", "allocation", "increments", [data.BERNOULLI, data.REVENUE]),
    ("beats_control-none", "caller", "increments", [data.OVERDISPERSED]),
    # Searches and guarded dose trials.
    ("best_strategy", "service", "file", [data.BERNOULLI]),
    ("best_strategy", "caller", "increments", [data.BERNOULLI]),
    ("dose-threshold", "service", "patients", [data.BERNOULLI, data.SIGMA_WRONG]),
    ("dose-beats_control", "service", "patients", [data.BERNOULLI, data.OVERDISPERSED]),
]

CELLS = REGRESSION_CELLS + [
    build_cell(question, assigner, form, distribution)
    for question, assigner, form, distributions in _ROWS
    for distribution in distributions
]


def select_cells(filters: Sequence[str]) -> list[Cell]:
    """The cells whose name contains any of the glob patterns, or all cells if there are none."""
    patterns = [f"*{each}*" for each in filters] or ["*"]
    return [cell for cell in CELLS if any(fnmatchcase(cell.name, each) for each in patterns)]
