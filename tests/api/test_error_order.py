from tests.support.client import build_design, get_error_pointers


def test_unknown_fields_are_reported_in_sorted_order(api):
    names = [f"field{index:02}" for index in range(30)]
    problem = api.post("/v1/tests", build_design(**dict.fromkeys(reversed(names), 1)), expect=422)
    assert get_error_pointers(problem) == [f"/{name}" for name in names[:20]]
