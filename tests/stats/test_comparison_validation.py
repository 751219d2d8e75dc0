"""Invalid `best_arm` and `beats_control` designs, over HTTP."""

import pytest

from tests.support.client import get_error_pointers

BEST = {"type": "best_arm", "control": "0"}
BEATS = {"type": "beats_control", "control": "0"}


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"arms": ["0"]}, "/arms"),
        ({"arms": ["0"], "question": BEST, "assigned_by": "caller"}, "/arms"),
        ({"arms": list(map(str, range(201)))}, "/arms"),
        ({"question": BEATS | {"control": "x"}}, "/question/control"),
        ({"question": BEATS | {"margin": 2}}, "/question/margin"),
        ({"question": BEATS | {"margin": 0.1, "relative_margin": 1}}, "/question/relative_margin"),
        ({"question": BEATS | {"goal": "min", "relative_margin": 5}}, "/question/relative_margin"),
        ({"epsilon": 1}, "/epsilon"),
        ({"stopping": {"rule": "box"}}, "/stopping/rule"),
        ({"stopping": {"expected_effect": 5}}, "/stopping/expected_effect"),
        ({"sampling": {"rule": "lcb"}}, "/sampling/rule"),
        ({"sampling": {"rule": "fixed"}}, "/sampling/weights"),
        ({"sampling": {"rule": "fixed", "weights": {"0": 1}}}, "/sampling/weights"),
        ({"sampling": {"rule": "fixed", "weights": {"0": 1, "1": 0}}}, "/sampling/weights/1"),
        ({"sampling": {"rule": "uniform", "min_share": 0.1}}, "/sampling/min_share"),
        ({"sampling": {"min_share": 0.1}, "assigned_by": "caller"}, "/sampling/min_share"),
        ({"sampling": {"min_share": 0.5}, "arms": ["0", "1", "2"]}, "/sampling/min_share"),
        ({"outcome": {"repeat": "sum"}}, "/outcome/repeat"),
        ({"outcome": {"repeat": "sum", "family": "poisson"}}, "/outcome/repeat"),
    ],
)
@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_invalid_designs_are_rejected(api, fields, pointer):
    design = {"question": BEATS, "arms": ["0", "1"], **fields}
    assert get_error_pointers(api.post("/v1/tests", design, expect=422)) == [pointer]
