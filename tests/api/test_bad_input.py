"""Invalid input gets an error pointer and changes nothing. Input at a limit is accepted."""

import json

import pytest

from murphy.api import limits
from tests.support.client import (
    build_design,
    build_threshold,
    build_totals,
    get_counts,
    get_error_pointers,
)

GAUSSIAN = {"family": "gaussian"}
BOUNDED = {"family": "bounded", "low": 0, "high": 1}
BAD_DESIGNS = [
    ({"dleta": 0.1}, "/dleta"),
    ({"a/b~": 1}, "/a~1b~0"),
    ({"id": "has space"}, "/id"),
    ({"id": "line\n"}, "/id"),
    ({"arms": []}, "/arms"),
    ({"arms": ["a", {"id": "a"}]}, "/arms/1"),
    ({"arms": ["a", "\0"]}, "/arms/1"),
    ({"arms": ["\ud800"]}, "/arms/0"),
    ({"arms": [{"id": "a", "payload": [float("nan")]}]}, "/arms/0/payload"),
    ({"arms": [{"id": "a", "payload": "x" * limits.PAYLOAD_BYTES}]}, "/arms/0/payload"),
    ({"arms": list(map(str, range(limits.ARMS + 1)))}, "/arms"),
    ({"question": {"type": []}}, "/question/type"),
    ({"question": build_threshold("mean")}, "/question/of"),
    ({"question": build_threshold(at=20)}, "/question/threshold"),
    ({"question": build_threshold(at=5e-324)}, "/question/threshold"),
    ({"delta": 0.95}, "/delta"),
    ({"delta": "0.05"}, "/delta"),
    ({"epsilon": 0.5}, "/epsilon"),
    ({"seed": True}, "/seed"),
    ({"outcome": {"sigma": 1}}, "/outcome/sigma"),
    ({"outcome": GAUSSIAN | {"sigma": 0}}, "/outcome/sigma"),
    ({"outcome": BOUNDED | {"high": 0}}, "/outcome/high"),
    ({"outcome": {"window_seconds": 60}}, "/outcome/default"),
    ({"outcome": {"window_seconds": 60, "default": 2}}, "/outcome/default"),
    ({"outcome": {"default": 0}}, "/outcome/window_seconds"),
    ({"outcome": GAUSSIAN, "stopping": {"rule": "box"}}, "/stopping/rule"),
    ({"stopping": {"min_observations": 9, "max_observations": 8}}, "/stopping/min_observations"),
]
BAD_REQUESTS = [
    *(
        ("outcomes", b'{"arm": "a", "value": %s}' % value, "/value")
        for value in (b"NaN", b"1e999", b"9" * 400, b"null", b'"1"', b"2", b"0.5", b"[1]")
    ),
    *(("outcomes", body, "") for body in (b"{", b"\xff", b"1", b"null", b"", b"[" * 100_000)),
    ("outcomes", {"arm": "z", "value": 1}, "/arm"),
    ("outcomes", {"arm": "a", "value": 1, "at": "2027-01-02T10:00:00"}, "/at"),
    ("outcomes", {"arm": "a", "value": 1, "at": "0001-01-01T00:00:00+14:00"}, "/at"),
    ("outcomes", {"unit": "u1", "arm": "a", "value": 1}, "/arm"),
    ("outcomes", {"arm": "a", "count": 8, "sum": 1}, "/mode"),
    ("outcomes", build_totals("a", 8, 10), "/sum"),
    ("outcomes", build_totals("a", 8, 0.25), "/sum"),
    ("outcomes", build_totals("a", -8, 0), "/count"),
    ("outcomes", build_totals("a", 8, 1, variance=-1), "/variance"),
    ("outcomes", [{"arm": "a", "value": 1}] * (limits.BATCH + 1), ""),
    ("assignments", {"count": 0}, "/count"),
    ("assignments", {"count": limits.BATCH + 1}, "/count"),
    ("assignments", {"units": ["u1", 2]}, "/units/1"),
    ("next", {"unit": "u" * (limits.NAME_LENGTH + 1)}, "/unit"),
    ("next?unit=u1", None, "unit"),
    ("stop", {"reason": 1}, "/reason"),
]


def test_invalid_designs(api):
    for fields, pointer in BAD_DESIGNS:
        assert get_error_pointers(api.post("/v1/tests", build_design(**fields), expect=422)) == [
            pointer
        ]
    assert api.get_all_pages("/v1/tests", "tests") == []
    assert (
        "Did you mean delta?" in api.post("/v1/tests", build_design(dleta=1), expect=422)["detail"]
    )


def test_invalid_requests(api):
    test = api.create_test()
    for route, body, pointer in BAD_REQUESTS:
        assert test.assert_rejected(route, body) == [pointer], str(body)[:100]
    assert test.assert_rejected("next", key="k" * 201) == ["Idempotency-Key"]


def test_outcomes_that_the_family_cannot_produce(api):
    for model, outcome, pointer in [
        ({"family": "poisson"}, {"arm": "a", "value": 1.5}, "/value"),
        ({"family": "exponential"}, {"arm": "a", "value": -1}, "/value"),
        (GAUSSIAN, {"arm": "a", "value": 1e300}, "/value"),
        (GAUSSIAN, build_totals("a", 10, 5), "/variance"),
        (GAUSSIAN, build_totals("a", 0, 5), "/sum"),
        (BOUNDED, {"arm": "a", "value": 1.01}, "/value"),
        (BOUNDED, build_totals("a", 10, 5, variance=0.3), "/variance"),
    ]:
        assert api.create_test(outcome=model).assert_rejected("outcomes", outcome) == [pointer]


def test_invalid_queries_paths_and_methods(api):
    for query in ("limit=0", "limit=1&limit=2", f"cursor={2**63}", "status=x", "limt=1"):
        assert get_error_pointers(api.get(f"/v1/tests?{query}", expect=422)) == [
            query.partition("=")[0]
        ]
    for path in ("/v2", "/v1/tests/none", "/v1/tests/%00", "/v1/tests/none/log"):
        api.get(path, expect=404)
    api.request("PUT", "/v1/tests", expect=405)
    assert api.get(f"/v1/tests?cursor={2**63 - 1}")["tests"] == []
    test = api.create_test()
    assert test.get(f"log?cursor={2**63 - 1}")["entries"] == []
    assert test.get(f"assignments?cursor={2**63 - 1}")["assignments"] == []


def test_any_text_comes_back_as_it_was_sent(api):
    text = "\0\ud800 <b>'\"😀"
    test = api.create_test(arms=[{"id": "a", "label": text, "payload": {text: text}}])
    assert test.next()["payload"] == {text: text}
    assert test.post("stop", {"reason": text})["arms"][0]["label"] == text
    assert test.get_log("stopped")[0]["data"]["reason"] == text


@pytest.mark.parametrize(
    "model",
    [
        GAUSSIAN,
        GAUSSIAN | {"sigma": 1e-15},
        GAUSSIAN | {"sigma": 1e15},
        {"family": "poisson"},
        {"family": "exponential"},
        BOUNDED | {"low": -1e15, "high": 1e15},
    ],
    ids=lambda model: model["family"],
)
def test_extreme_numbers_give_strict_json(api, model):
    for level in (1e-15, 0.9e15):
        test = api.create_test(
            question=build_threshold(at=level),
            outcome=model,
            delta=1e-100,
            stopping={"min_observations": limits.COUNT},
        )
        test.report([{"arm": "a", "value": value} for value in (1e15, 0)])
        test.report_value(test.assign(3), 0)
        test.report(build_totals("b", limits.COUNT, 1e15, variance=1e29))
        assert test.get_status()["observations"] == limits.COUNT + 5


def test_the_maximum_arm_count(api):
    test = api.create_test(arms=[f"arm-{index}" for index in range(10_000)], seed=1)
    assert get_counts(test.report_value(test.assign(20), 0)) == (20, 0, 0)
    assert test.report(build_totals("arm-9999", 100, 100))["decision"]["arm"] == "arm-9999"


def test_the_largest_batches(api):
    test = api.create_test()
    units = [f"u{index}" for index in range(10_000)]
    assert len(test.post("assignments", {"units": units})["assignments"]) == 10_000
    outcomes = [{"unit": unit, "value": 0, "id": unit} for unit in units]
    assert get_counts(test.report(outcomes)) == (10_000, 0, 0)
    assert get_counts(test.report(outcomes)) == (0, 10_000, 0)


def test_the_largest_body(api):
    test = api.create_test()
    body = b'{"arm": "a", "value": 1}'.ljust(limits.BODY_BYTES)
    test.assert_rejected("outcomes", body + b" ", 413)
    assert get_counts(test.report(body)) == (1, 0, 0)


def test_the_deepest_nesting(api):
    # The design, its arms and the arm are three levels.
    payload = json.loads("[" * (limits.NESTING - 3) + "]" * (limits.NESTING - 3))
    assert api.create_test(arms=[{"id": "a", "payload": payload}]).next()["payload"] == payload
    problem = api.post(
        "/v1/tests", build_design(arms=[{"id": "a", "payload": [payload]}]), expect=422
    )
    assert "nesting" in problem["detail"]
