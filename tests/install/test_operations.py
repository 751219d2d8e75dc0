"""The properties of openapi.yaml that generated clients depend on."""

from pathlib import Path

import pytest

from tests.support.contract import DOCUMENT, OPERATIONS

ROUTES = [
    (operation["operationId"], method, path)
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
]


def resolve_reference(response):
    name = response.get("$ref", "").rpartition("/")[2]
    return DOCUMENT["components"]["responses"][name] if name else response


def test_operation_ids_are_unique_and_stable():
    lines = Path(__file__).with_name("operations.txt").read_text().splitlines()
    released = {tuple(line.split()) for line in lines if not line.startswith("#")}
    assert len(OPERATIONS) == len(ROUTES)
    assert released <= set(ROUTES)


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_a_summary_examples_and_its_errors(name):
    operation = OPERATIONS[name]
    responses = {status: resolve_reference(item) for status, item in operation["responses"].items()}
    assert operation["summary"]

    for status, message in [("request", operation.get("requestBody", {})), *responses.items()]:
        assert message.get("content") or status in {"request", "204", "304"}
        for media_type, media in message.get("content", {}).items():
            assert media.get("examples") or "example" in media, (status, media_type)

    errors = {"503"}
    if operation.get("security") != []:
        errors.add("401")
    if any(item["in"] == "path" for item in operation["parameters"]):
        errors.add("404")
    if "requestBody" in operation:
        # OFREP prescribes its own status for a bad request.
        errors |= {"413", "400" if name.startswith("evaluate_flag") else "422"}
    assert errors <= set(responses)
