"""The boundary table and dose paths over HTTP."""

import pytest

from tests.support.client import get_error_pointers

ROUTE = "/v1/dose-protocols"
TRIAL = {"target": 0.3, "doses": 5}


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "murphy.db")


def test_paths_follow_the_history_and_end_at_a_safety_stop(api):
    response = api.post(ROUTE, TRIAL | {"history": "1NNN2NTN", "cohort_sizes": [3]})
    assert response["now"]["cohorts"] == "1NNN 2NTN"
    steps = [
        (path["cohorts"], path["next_dose"], path["closed_from"]) for path in response["paths"]
    ]
    assert steps == [("2NNN", 3, None), ("2NNT", 2, None), ("2NTT", 1, None), ("2TTT", 1, 2)]
    initial = api.post(ROUTE, TRIAL)
    assert (len(initial["boundaries"]), len(initial["paths"])) == (36, 4 + 3 * 4)
    stop = {"cohorts": "1TTT", "next_dose": None, "closed_from": 1, "selected_dose": None}
    assert initial["paths"][-1] == stop


@pytest.mark.parametrize(
    "invalid_fields",
    [{"history": "1NNN 6N"}, {"target": 0.8}, {"doses": 0}, {"cohort_sizes": [3] * 6}],
)
def test_bad_requests_name_their_cause(api, invalid_fields):
    assert get_error_pointers(api.post(ROUTE, TRIAL | invalid_fields, expect=422)) == [
        f"/{name}" for name in invalid_fields
    ]
