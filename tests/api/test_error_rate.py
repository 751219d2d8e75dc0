"""The error bound, through the whole service, when successes are reported before failures.

Every mean is at the threshold, so "above" is always wrong.
"""

from collections import Counter
from random import Random

import pytest
from scipy.stats import binom

from tests.support.client import DAY, build_threshold, build_totals
from tests.support.storage import expire_due_tests

RATE, DELTA, RUNS, BATCH_SIZE = 0.3, 0.05, 15, 150
# A correct service passes with probability 0.999. Counting in arrival order errs in most runs.
MAX_ERRORS = binom.isf(0.001, RUNS, DELTA)


def aggregate_results(results):
    count = Counter(assigned["arm"] for assigned, _ in results)
    successes = Counter(assigned["arm"] for assigned, value in results if value)
    return [build_totals(arm, count[arm], successes[arm]) for arm in count]


FORMS = {
    "assignment": lambda results: [{"assignment": a["id"], "value": v} for a, v in results],
    "unit": lambda results: [{"unit": a["unit"], "value": v} for a, v in results],
    "arm": lambda results: [{"arm": a["arm"], "value": v} for a, v in results],
    "totals": aggregate_results,
}


def create_threshold_test(api, arms, **fields):
    return api.create_test(
        question=build_threshold("max", RATE),
        arms=list(map(str, range(arms))),
        delta=DELTA,
        **fields,
    )


def split_early_and_late(assigned, rng):
    """A few failures come early too, so that no guard against one-sided reports hides a defect."""
    results = [(item, int(rng.random() < RATE)) for item in assigned]
    early, late = [], []
    for result in results:
        (early if result[1] or rng.random() < 0.05 else late).append(result)
    return early, late


def enrol_units(test):
    return test.post("assignments", {"units": list(map(str, range(BATCH_SIZE)))})["assignments"]


def has_wrong_verdict(response):
    return (response["decision"] or {}).get("verdict") == "above"


@pytest.mark.parametrize(
    ("form", "arms"),
    # With an arm for each assignment, outcomes that name only the arm are accepted immediately.
    [*((form, 2) for form in FORMS), ("arm", BATCH_SIZE), ("totals", BATCH_SIZE)],
)
def test_early_successes_keep_the_bound(api, form, arms):
    errors = 0
    for run in range(RUNS):
        test = create_threshold_test(
            api, arms, sampling={"rule": "murphy" if arms == 2 else "lcb"}, seed=run
        )
        early, late = split_early_and_late(enrol_units(test), Random(run))
        if "errors" in test.report(FORMS[form](early), expect=(200, 422)):
            assert (form, arms) in [("arm", 2), ("totals", 2)]
            late = early + late
        errors += has_wrong_verdict(test.report(FORMS[form](late)))
    assert errors <= MAX_ERRORS


def test_failures_that_are_never_reported_keep_the_bound(api, store, clock):
    tests = [
        create_threshold_test(api, 2, outcome={"window_seconds": DAY, "default": 0}, seed=run)
        for run in range(RUNS)
    ]
    for run, test in enumerate(tests):
        test.report(FORMS["unit"](split_early_and_late(enrol_units(test), Random(run))[0]))
    clock.advance(DAY + 1)
    expire_due_tests(store)
    listed = api.get_all_pages("/v1/tests", "tests")
    assert {item["observations"] for item in listed} == {BATCH_SIZE}
    assert sum(map(has_wrong_verdict, listed)) <= MAX_ERRORS


@pytest.mark.parametrize("arms", [2, BATCH_SIZE])
def test_the_same_reports_break_the_bound_when_no_assignment_is_known(api, arms):
    """The control: it shows that the tests above can fail."""
    assigned, errors = [{"arm": str(index % arms)} for index in range(BATCH_SIZE)], 0
    for run in range(RUNS):
        early, _ = split_early_and_late(assigned, Random(run))
        errors += has_wrong_verdict(
            create_threshold_test(api, arms, assigned_by="caller").report(aggregate_results(early))
        )
    assert errors > 2 * MAX_ERRORS
