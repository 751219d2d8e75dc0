"""Every operation, with every role, on tests inside and outside the key's scope."""

import re

import pytest

from murphy.api.routes import GROUPS
from tests.support.contract import OPERATIONS

ADMINS = {"admin"}
READERS = {"admin", "analyst"}
RUNNERS = {"admin", "runner"}
ALL = READERS | RUNNERS

EXPECTED = {
    name: roles
    for roles, names in [
        (ALL, "list_tests get_test list_assignments get_unit get_allocation"),
        (RUNNERS, "next_arm create_assignments report_outcomes cancel_assignment"),
        (RUNNERS, "evaluate_flag evaluate_flags"),
        (RUNNERS, "mark_not_evaluable record_dose_given"),
        (READERS, "read_log export_log analyze_search simulate_test tabulate_dose_protocol"),
        (READERS, "sample_log read_metrics"),
        (ADMINS, "create_test void_units correct_outcome create_key list_keys revoke_key"),
        (ADMINS, "create_webhook list_webhooks delete_webhook"),
        (ADMINS, "confirm_key adopt_webhook rotate_webhook_secret"),
        (ADMINS, "close_arm reopen_arm import_history correct_toxicity"),
        (ADMINS, "pause_test resume_test acknowledge_test stop_test archive_test unarchive_test"),
        (ADMINS, "vouch_test delete_test"),
    ]
    for name in names.split()
}
CLOSED_BY_BLINDING = {"get_allocation"}
RESULTS = {"progress", "mean", "interval", "observations", "probability", "forecast", "seed"}
REGISTERED = {item.name: item for group in GROUPS for item in group.operations if not item.public}


def collect_field_names(response):
    if isinstance(response, dict):
        return set(response).union(*map(collect_field_names, response.values()))
    return set().union(*map(collect_field_names, response)) if isinstance(response, list) else set()


def test_every_operation_has_an_expectation_and_documents_it():
    assert {name: set(OPERATIONS[name]["x-roles"]) for name in REGISTERED} == EXPECTED
    assert all("403" in OPERATIONS[name]["responses"] for name in REGISTERED)


def call_operation(caller, operation, test, expect):
    """Send the OpenAPI example, adapted to the test. Its first assignment is open."""
    first, second = (item["id"] for item in test.assigned)
    values = {"test_id": test.id, "key": test.id, "assignment": first, "unit": "u1"}
    path = re.sub(r"<(?:\w+:)?(\w+)>", lambda match: values.get(match[1], "x"), operation.path)
    body = next(iter(operation.examples.values()), None)
    if operation.name == "report_outcomes":
        body = {"assignment": second, "value": 1}
    if operation.name == "list_assignments":
        path += "?only_open=true"
    return caller.request(operation.method, path, body, expect=expect)


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
@pytest.mark.parametrize("limited", [False, True], ids=["all_tests", "limited"])
@pytest.mark.parametrize("role", sorted(ALL))
def test_each_role_does_and_sees_only_its_part(api, role, limited):
    tests = [
        api.create_test(id=name, question={"type": "best_arm"}, blinded=name == "blinded")
        for name in ("plain", "blinded", "foreign")
    ]
    for test in tests:
        test.assigned = test.post("assignments", {"units": ["u1", "u2"]})["assignments"]
    caller = api.use_new_key("k", role, **({"tests": ["plain", "blinded"]} if limited else {}))

    def snapshot_state():
        return [api.get(f"/v1/{route}") for route in ("tests", "keys", "webhooks")] + [
            api.get(f"{test.path}/log", expect=(200, 404)) for test in tests
        ]

    allowed, forbidden = [], []
    for name, roles in EXPECTED.items():
        has_test_id = re.search("<(test_id|key)>", REGISTERED[name].path)
        for test in tests if has_test_id else tests[:1]:
            beyond_limit = test.id == "foreign" if has_test_id else roles == ADMINS
            blind = role == "runner" and test.id == "blinded"
            closed = (limited and beyond_limit) or (blind and name in CLOSED_BY_BLINDING)
            (allowed if role in roles and not closed else forbidden).append((name, test, blind))

    before = snapshot_state()
    for name, test, _ in forbidden:
        call_operation(caller, REGISTERED[name], test, 403)
    assert snapshot_state() == before

    for name, test, blind in allowed:
        # These examples name things that the tests lack, such as patients.
        may_not_fit = EXPECTED[name] == ADMINS or REGISTERED[name].tag == "Trials"
        expect = (200, 201, 204, 404, 409, 422) if may_not_fit else 200
        response = call_operation(caller, REGISTERED[name], test, expect)
        if blind or (role == "runner" and name == "list_tests"):
            assert not collect_field_names(response) & RESULTS, name
        elif name == "get_test":
            assert collect_field_names(response) >= {"progress", "mean", "interval"}
        if limited:
            assert "foreign" not in str(response), name
