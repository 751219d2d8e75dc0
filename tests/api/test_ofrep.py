"""Tests as OpenFeature flags."""

import json

import pytest
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

from murphy.api.schemas.ofrep import FlagValue
from murphy.store import flags
from tests.support.client import build_totals

FLAGS = "/ofrep/v1/evaluate/flags"
UNIT = {"context": {"targetingKey": "u1", "country": "NZ"}}


def create_ab_test(api, name, payloads=(None, None)):
    arms = [{"id": arm, "payload": item} for arm, item in zip("ab", payloads, strict=True)]
    return api.create_test(id=name, question={"type": "best_arm", "control": "a"}, arms=arms)


@pytest.fixture
def sdk(server):
    provider = OFREPProvider(
        server.url, headers_factory=lambda: {"Authorization": f"Bearer {server.key}"}, timeout=60
    )
    provider.session.trust_env = False
    openfeature.set_provider_and_wait(provider)
    with provider.session:
        yield openfeature.get_client()
    openfeature.shutdown()


def test_the_python_provider_follows_a_test_to_its_winner(sdk, live_api):
    def evaluate_flag(unit, key="button"):
        details = sdk.get_boolean_details(key, False, EvaluationContext(unit))
        return details.error_code or (details.variant, details.value, details.reason)

    test = create_ab_test(live_api, "button", (False, True))
    shown = {f"u{n}": evaluate_flag(f"u{n}") for n in range(40)}
    assert set(shown.values()) == {("a", False, "SPLIT"), ("b", True, "SPLIT")}
    for unit, first in shown.items():
        assert (evaluate_flag(unit), test.next(unit=unit)["arm"]) == (first, first[0])
    assert test.get_status()["open_assignments"] == 40
    assert (evaluate_flag(None), evaluate_flag("u1", "absent")) == (
        "TARGETING_KEY_MISSING",
        "FLAG_NOT_FOUND",
    )

    test.post("pause")
    assert evaluate_flag("new") == ("a", False, "DISABLED")
    assert {unit: evaluate_flag(unit) for unit in shown} == shown
    test.post("resume")
    test.report([{"unit": unit, "value": value} for unit, (_, value, _) in shown.items()])
    test.run_until_stopped(lambda arm: arm == "b")
    assert {evaluate_flag(unit) for unit in (*shown, "new")} == {("b", True, "STATIC")}

    live_api.create_test(id="plain", arms=["only"])
    details = sdk.get_string_details("plain", "fallback", EvaluationContext("u1"))
    assert details.value == "only"
    assert details.flag_metadata["assignment"] == live_api.get_handle("plain").get("units/u1")["id"]
    live_api.get_handle("plain").post("stop")
    assert sdk.get_string_value("plain", "fallback", EvaluationContext("u1")) == "fallback"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", "PARSE_ERROR"),
        (None, "TARGETING_KEY_MISSING"),
        ({"context": {}}, "TARGETING_KEY_MISSING"),
        ({"context": {"targetingKey": 7}}, "INVALID_CONTEXT"),
        ({"context": []}, "INVALID_CONTEXT"),
    ],
)
def test_errors_have_the_protocols_form(api, body, code):
    test = api.create_test(id="t")
    single, bulk = (api.post(path, body, expect=400) for path in (f"{FLAGS}/t", FLAGS))
    assert (single["key"], single["errorCode"], bulk["errorCode"]) == ("t", code, code)
    assert test.get_status()["open_assignments"] == 0


def test_a_test_that_the_caller_assigns_is_no_flag(api):
    api.create_test(id="t", assigned_by="caller").report(build_totals("a", 1, 1))
    assert api.post(f"{FLAGS}/t", UNIT, expect=400)["errorCode"] == "GENERAL"
    assert api.post(FLAGS, UNIT) == {"flags": []}


def test_bulk_never_enrols_and_its_etag_follows_its_content(api):
    def get_etag():
        return api.send("POST", FLAGS, json.dumps(UNIT)).headers["ETag"]

    tests = [create_ab_test(api, "ab", (0, 1)), api.create_test(id="plain")]
    (control,) = api.post(FLAGS, UNIT)["flags"]
    assert (control["key"], control["value"], control["reason"]) == ("ab", 0, "UNKNOWN")
    assert [test.get_status()["open_assignments"] for test in tests] == [0, 0]

    known = {"If-None-Match": get_etag()}
    tests[0].next(unit="another")
    api.post(FLAGS, UNIT, headers=known, expect=304)
    singles = [api.post(f"{FLAGS}/{test.id}", UNIT) for test in tests]
    assert api.post(FLAGS, UNIT, headers=known) == {"flags": singles}


def test_bulk_rejects_too_many_tests_unless_some_are_named(api, monkeypatch):
    monkeypatch.setattr(flags, "MAX_FLAGS", 2)
    for name in "xyz":
        api.create_test(id=name).next(unit="u1")
    assert "`flags`" in api.post(FLAGS, UNIT, expect=400)["errorDetails"]
    named = {"context": {"targetingKey": "u1", "flags": ["z", "absent"]}}
    assert [flag["key"] for flag in api.post(FLAGS, named)["flags"]] == ["z"]
    for action in ("stop", "archive"):
        api.get_handle("y").post(action)
    assert [flag["key"] for flag in api.post(FLAGS, UNIT)["flags"]] == ["x", "z"]


def test_the_flags_attribute_selects_tests(api):
    def evaluate_flags(value, **options):
        return api.post(FLAGS, {"context": UNIT["context"] | {"flags": value}}, **options)

    create_ab_test(api, "ab")
    create_ab_test(api, "cd")
    api.create_test(id="no-control")
    assert [flag["key"] for flag in evaluate_flags(["not an id", "cd"])["flags"]] == ["cd"]
    assert evaluate_flags([]) == evaluate_flags(["no-control"]) == {"flags": []}
    assert evaluate_flags(["ab"] * 501, expect=400)["errorCode"] == "INVALID_CONTEXT"


@pytest.mark.parametrize(
    "value", [["beta"], ["beta"] * 501, ["not an id", "\0"], ["ab", 1], "ab", 3, {"a": 1}, None]
)
def test_an_applications_flags_attribute_is_ignored(api, value):
    create_ab_test(api, "ab")
    create_ab_test(api, "cd")
    body = {"context": UNIT["context"] | {"flags": value}}
    assert api.post(FLAGS, body) == api.post(FLAGS, UNIT) != {"flags": []}


def test_query_parameters_do_not_change_the_result(live_api):
    create_ab_test(live_api, "ab")
    query = "?flagConfigEtag=abc&flagConfigLastModified=1771622898&other=1"
    for path in (f"{FLAGS}/ab", FLAGS):
        assert live_api.post(path + query, UNIT) == live_api.post(path, UNIT)


def test_every_reason_is_in_the_protocols_enum():
    reasons = FlagValue().fields["reason"].validators[0].choices
    assert set(reasons) <= {"STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED", "UNKNOWN"}
