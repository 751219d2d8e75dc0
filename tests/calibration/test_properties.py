"""Properties of the status, on seeded data sets that are sent in every form."""

import numpy as np
import pytest

from benchmarks.calibration import distributions, oracle
from benchmarks.calibration.assigners import ASSIGNERS, Batch
from benchmarks.calibration.driver import DAY_SECONDS, Driver
from benchmarks.calibration.forms import FORMS
from benchmarks.calibration.questions import QUESTIONS

ARM_FORMS = ("file", "file-sorted", "increments", "cumulative")
DIRTY = (distributions.OVERDISPERSED, distributions.SIGMA_WRONG, distributions.LOGNORMAL_1)
DESIGNS = [
    ("threshold-max-above", "caller"),
    ("best_move", "caller"),
    ("best_arm", "allocation"),
    ("beats_control", "allocation"),
    ("beats_control", "caller"),
    ("beats_control", "weights"),
]
NEVER_STOP = {"stopping": {"min_observations": 10**9}}


def parametrize_data(*items):
    return pytest.mark.parametrize("data", items, ids=lambda data: data.name)


def send_data_set(question, assigner, form, data, seed, batch_sizes, fields=None, effect=1.0):
    """Returns the status, and each arm's values. The data depends only on `seed` and the means.

    `effect` interpolates between the means at the boundary (0) and at the alternative (1).
    """
    design, boundary, alternative = QUESTIONS[question](data)
    arms, rng = list(boundary), np.random.default_rng(seed)
    means = np.array([boundary[arm] + effect * (alternative[arm] - boundary[arm]) for arm in arms])
    design |= ASSIGNERS[assigner].build_design_fields(arms) | (fields or {})
    driver = Driver(design | {"outcome": data.outcome | FORMS[form].outcome_fields, "seed": seed})
    reporter = FORMS[form](driver, np.random.default_rng(seed + 1), arms)
    values = {arm: [] for arm in arms}
    for index, size in enumerate(batch_sizes):
        if assigner == "service":
            start = sum(batch_sizes[:index])
            batch = ASSIGNERS[assigner](driver, rng, arms).assign_batch(start, size, 0)
        else:
            version = 1 if assigner == "allocation" else None
            batch = Batch(rng.integers(len(arms), size=size), allocation=version)
        batch.values = data.draw_values(rng, means[batch.arm_indices])
        for arm_index, value in zip(batch.arm_indices, batch.values, strict=True):
            values[arms[arm_index]].append(value)
        reporter.report_batch(batch)
        driver.advance_clock(DAY_SECONDS)
    reporter.finish_run()
    return driver.get_status(), values


def assert_counts_and_means(status, values):
    for arm in status["arms"]:
        assert arm["observations"] == len(values[arm["id"]])
        assert arm["mean"] == pytest.approx(np.mean(values[arm["id"]]), rel=1e-12)


def list_evidence_figures(status):
    intervals = [
        each[name]
        for each in (status, *status["arms"], *status.get("moves", ()))
        for name in ("interval", "lift_interval")
        if each.get(name)
    ]
    return [status["progress"], *(bound for each in intervals for bound in oracle.get_bounds(each))]


@parametrize_data(*distributions.CLEAN, distributions.HUGE)
@pytest.mark.parametrize(("question", "assigner"), DESIGNS)
def test_forms_by_arm_give_the_same_figures(question, assigner, data):
    """Files are single values. Totals determine the values only of a Bernoulli outcome."""
    arguments = data, 1, [60, 140], NEVER_STOP, 0.3
    expected, values = send_data_set(question, assigner, "values", *arguments)
    assert_counts_and_means(expected, values)
    for form in ARM_FORMS:
        status, _ = send_data_set(question, assigner, form, *arguments)
        assert_counts_and_means(status, values)
        # A caller's arms are compared within periods, which the order of the rows determines.
        has_periods = question == "beats_control" and assigner != "allocation"
        is_equivalent = form.startswith("file") or data is distributions.BERNOULLI
        if form == "file" or (is_equivalent and not has_periods):
            expected_figures = pytest.approx(list_evidence_figures(expected), rel=1e-4, abs=1e-6)
            assert list_evidence_figures(status) == expected_figures, form


@parametrize_data(distributions.BERNOULLI, distributions.POISSON, distributions.BOUNDED)
@pytest.mark.parametrize("question", ["threshold-above", "beats_control"])
def test_forms_by_unit_give_the_same_figures(question, data):
    arguments = data, 1, [200], NEVER_STOP, 0.3
    expected, values = send_data_set(question, "service", "values", *arguments)
    forms = ["file", "file-sorted", "window"] + ["sums"] * (data is not distributions.BERNOULLI)
    for form in forms:
        status, _ = send_data_set(question, "service", form, *arguments)
        assert_counts_and_means(status, values)
        expected_figures = pytest.approx(list_evidence_figures(expected), rel=1e-4, abs=1e-6)
        assert list_evidence_figures(status) == expected_figures, form


@parametrize_data(distributions.BERNOULLI, distributions.POISSON)
@pytest.mark.parametrize(("question", "assigner"), DESIGNS)
def test_corrected_totals_give_the_same_counts_and_means(question, assigner, data):
    status, values = send_data_set(question, assigner, "corrections", data, 1, [60, 140])
    assert_counts_and_means(status, values)


@parametrize_data(*distributions.CLEAN, *DIRTY)
@pytest.mark.parametrize(("question", "assigner"), DESIGNS)
def test_totals_give_no_verdict_that_single_values_do_not(question, assigner, data):
    for seed, effect in enumerate([0, 0.4, 0.6, 0.8]):
        arguments = data, seed, [400], None, effect
        totals, _ = send_data_set(question, assigner, "increments", *arguments)
        if decision := totals["decision"]:
            single, _ = send_data_set(question, assigner, "values", *arguments)
            assert single["decision"], (seed, single["progress"])
            assert single["decision"]["verdict"] == decision["verdict"]


@parametrize_data(*distributions.CLEAN, *DIRTY, distributions.NEGATIVE)
@pytest.mark.parametrize(("question", "assigner"), DESIGNS)
def test_intervals_agree_with_the_verdict_and_the_means(question, assigner, data):
    """The last batches often arrive after the stop."""
    for seed, effect in enumerate([-0.5, 0, 1.5]):
        arguments = data, seed, [40, 160, 600], None, effect
        status, _ = send_data_set(question, assigner, "increments", *arguments)
        assert oracle.list_contradictions(status) == []
        assert not (status["decision"] and oracle.is_verdict_refuted(status))
