"""Logs of the `aggregate` rule verify whichever CPU wrote them."""

import os
import subprocess
import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__

from murphy.audit.tie_orders import argsort_with_simd, argsort_without_simd
from murphy.procedures.registry import PROCEDURES
from tests.audit.support import (
    assert_verifies,
    export_records,
    get_discrepancy,
    on_sqlite,
    recompute_chain,
)
from tests.support.client import build_threshold, build_totals

pytestmark = on_sqlite

# Counts and sums. The arms that are not below 0.5 tie at a statistic of 0, with different totals.
TOTALS = [(40, 10), (29, 11), (2, 1), (22, 12), (3, 0), (33, 8), (51, 10), (7, 3)]
NATIVE_ARGSORT = np.argsort


def patch_default_argsort(argsort):
    """As on a CPU for which NumPy's default algorithm is `argsort`."""

    def sort_indices(keys, **options):
        is_default = not options and keys.dtype == np.float64
        return argsort(keys) if is_default else NATIVE_ARGSORT(keys, **options)

    return patch("numpy.argsort", sort_indices)


def create_aggregate_test(api, version, argsort):
    available = {key: build for key, build in PROCEDURES.items() if key[1] <= version}
    arms = [f"arm{index}" for index in range(len(TOTALS))]
    with patch.dict(PROCEDURES, available, clear=True), patch_default_argsort(argsort):
        stopping = {"rule": "aggregate"}
        test = api.create_test(question=build_threshold("min"), arms=arms, stopping=stopping)
        totals = [build_totals(arm, *each) for arm, each in zip(arms, TOTALS, strict=True)]
        progress = test.report(totals)["progress"]
        test.post("stop", {})
    return test, progress


def test_version_1_verifies_from_either_cpu(api):
    orders = argsort_with_simd, argsort_without_simd
    tests, progress = zip(*map(partial(create_aggregate_test, api, 1), orders), strict=True)
    assert progress[0] != pytest.approx(progress[1])
    for test in tests:
        for verifier_order in orders:
            with patch_default_argsort(verifier_order):
                assert_verifies(test, "judged")


def test_version_1_rejects_a_progress_that_no_order_gives(api):
    records = export_records(create_aggregate_test(api, 1, argsort_with_simd)[0])
    next(each for each in records if each.get("kind") == "judged")["data"]["progress"] *= 1.001
    assert "progress" in str(get_discrepancy(recompute_chain(records)))


def test_version_2_does_not_depend_on_the_cpu(api):
    test, with_simd = create_aggregate_test(api, 2, argsort_with_simd)
    assert with_simd == create_aggregate_test(api, 2, argsort_without_simd)[1]
    assert_verifies(test, "judged")


@pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="It needs a CPU with AVX2.")
@pytest.mark.parametrize(
    ("name", "disabled_features"),
    [("argsort_with_simd", "X86_V4"), ("argsort_without_simd", "X86_V3 X86_V4")],
)
def test_each_order_matches_numpy(location, name, disabled_features):
    script = f"""
import numpy as np
from murphy.audit.tie_orders import {name}
for size in (*range(1, 40), 100, 256):
    keys = np.random.RandomState(size).randint(4, size=(20, size)).astype(float)
    assert ({name}(keys) == np.argsort(keys)).all(), size
"""
    environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled_features}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
