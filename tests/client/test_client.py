import subprocess
import sys
from typing import is_typeddict

import pytest

from murphy.client import Client, Problem, answers
from tests.install.support import assert_is_verdict, read_code_blocks
from tests.support.contract import DOCUMENT, OPERATIONS


def get_request_example(operation_id):
    examples = OPERATIONS[operation_id]["requestBody"]["content"]["application/json"]["examples"]
    return next(iter(examples.values()))["value"]


def run_python(code, directory=None):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=directory, text=True, timeout=120)


def test_the_documented_example_decides_and_loads_no_server(server, tmp_path):
    (example,) = read_code_blocks("docs/client.md", "python")
    (tmp_path / "murphy.key").write_text(server.key + "\n")
    code = example.replace("http://127.0.0.1:8000", server.url)
    output = run_python(
        f"import random, sys; random.seed(1)\n{code}\nprint(*sys.modules)", tmp_path
    )
    verdict, modules = output.splitlines()

    assert_is_verdict(verdict)
    assert (tmp_path / "log.jsonl").exists()
    loaded = set(modules.split())
    layers = {item.split(".")[1] for item in loaded if item.startswith("murphy.")}
    assert layers == {"client", "fsync"}
    assert not loaded & {"numpy", "flask", "sqlalchemy", "marshmallow"}


def test_response_types_match_the_openapi_schemas():
    types = [cls for cls in vars(answers).values() if is_typeddict(cls) and cls.__name__[0] != "_"]
    assert answers.NextAnswer in types
    for cls in types:
        schema = DOCUMENT["components"]["schemas"][cls.__name__]
        assert cls.__annotations__.keys() == schema["properties"].keys(), cls
        assert cls.__required_keys__ <= set(schema["required"]), cls


def test_outcomes_and_lifecycle(client, test_id):
    first, second = (item["id"] for item in client.assign(test_id, count=2)["assignments"])
    assert client.report(test_id, [{"assignment": first, "value": 1}])["accepted"] == 1
    assert client.cancel(test_id, second, reason="Never run")["state"] == "cancelled"
    change = client.correct(test_id, {"assignment": first, "value": 0, "reason": "A slip"})
    assert change == {"old": {"value": 1}, "new": {"value": 0}}

    for action, status in [("pause", "paused"), ("resume", "running"), ("stop", "stopped")]:
        assert client.steer(test_id, action, reason="Agreed")["status"] == status
        assert test_id in [item["id"] for item in client.tests(status=status)]
    client.steer(test_id, "archive")
    assert test_id not in [item["id"] for item in client.tests()]
    assert test_id in [item["id"] for item in client.tests(archived=True)]
    client.delete_test(test_id)
    with pytest.raises(Problem, match="404 Not Found"):
        client.test(test_id)


def test_an_upload_counts_once(client, test_id, tmp_path):
    (file := tmp_path / "totals.csv").write_text("arm,count,sum,é\na,4,1,x\n", "cp1252")
    for _ in range(2):
        options = {"charset": "cp1252", "mode": "increment", "ignore": "é"}
        assert client.upload(test_id, file, idempotency_key="k", **options)["accepted"] == 1
    assert client.test(test_id)["observations"] == 4
    with pytest.raises(Problem) as raised:
        client.upload(test_id, file)
    assert raised.value.idempotency_key


def test_allocations_voiding_and_webhooks(client, design, unique_name):
    client.create_test(
        design | {"id": unique_name, "question": {"type": "best_arm", "goal": "max"}}
    )
    assert [arm["probability"] for arm in client.allocation(unique_name)["arms"]] == [0.5, 0.5]
    client.next(unique_name, unit="bot")
    assert client.void(unique_name, units=["bot"], reason="A crawler")["voided"] == 1
    created = client.create_webhook("https://hooks.example/", test_id=unique_name)
    assert [(item["id"], item["test"]) for item in client.webhooks()] == [
        (created["id"], unique_name)
    ]
    client.delete_webhook(created["id"])
    assert list(client.webhooks()) == []


def test_dose_actions(client, unique_name):
    design = {
        "id": unique_name,
        "question": {"type": "tolerated_dose", "target": 0.3},
        "arms": [{"id": f"d{dose}", "dose": dose} for dose in range(1, 6)],
        "safety": {"target": 0.3, "cohort_size": 3},
        "stopping": {"max_observations": 36},
    }
    client.create_test(design)
    status = client.act_on_trial(unique_name, "history", history="1NNN", reason="Treated before")
    assert status["trial"]["history"] == "1NNN"
    patient = client.next(unique_name)["assignment"]
    assert (
        client.act_on_patient(unique_name, patient, "dose-given", arm="d1", reason="Low")["arm"]
        == "d1"
    )


def test_iterators_fetch_every_page(client, test_id):
    assignment_ids = [item["id"] for item in client.assign(test_id, count=2001)["assignments"]]
    client.cancel(test_id, assignment_ids[0])
    assert [item["id"] for item in client.assignments(test_id)] == assignment_ids
    assert [item["id"] for item in client.assignments(test_id, only_open=True)] == assignment_ids[
        1:
    ]
    entries = list(client.log(test_id, after=5))
    assert [item["seq"] for item in entries] == list(range(6, len(entries) + 6))
    assert entries[-1]["hash"] == client.test(test_id)["log_hash"]


def test_analysis_and_simulation(client):
    # The fuse first: 1 + (1 - 0.5) * 4.
    assert client.analyze(get_request_example("analyze_search"))["expected_cost"] == 3
    assert client.simulate(get_request_example("simulate_test") | {"runs": 5})["runs"] == 5


def test_an_error_has_the_problem_document(server, client, design):
    with pytest.raises(Problem, match="Did you mean epsilon") as raised:
        client.create_test(design | {"epsilom": 0})
    with server.create_client() as http_client:
        assert (
            raised.value.problem
            == http_client.post("/v1/tests", json=design | {"epsilom": 0}).json()
        )
    assert (raised.value.status, raised.value.errors[0]["pointer"]) == (422, "/epsilom")


def test_units_are_quoted(client, test_id):
    units = ["..", ".", "a/../b", "a//b/", "a?b=1#c", "50%2F", "a b+c", "患者"]
    client.assign(test_id, units=units)
    assert [client.unit(test_id, unit)["unit"] for unit in units] == units


def test_an_id_cannot_match_another_route(client, test_id):
    for invalid_id in ("", f"{test_id}/log"):
        with pytest.raises(ValueError, match="not an id"):
            client.test(invalid_id)
    for invalid_id in ("..", f"{test_id}?", f"{test_id}#"):
        with pytest.raises(Problem, match="No test has such an id"):
            client.delete_test(invalid_id)


def test_invalid_settings_are_rejected_without_quoting_the_key(server):
    with pytest.raises(ValueError, match="URL"):
        Client(server.url.removeprefix("http://"), server.key)
    with pytest.raises(ValueError, match=r"^The key must be one line of ASCII text\.$"):
        Client(server.url, "two\nlines")
