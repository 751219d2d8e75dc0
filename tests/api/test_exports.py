"""The log as a file."""

import csv
import io
import json

import pytest

from murphy.errors import NotFoundError
from murphy.store import export

AMOUNTS = {"family": "gaussian", "sigma": 1000}


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(export, "PAGE_SIZE", 3)


def test_json_lines_hold_the_design_the_seed_and_the_log(api, small_pages):
    test = api.create_test(seed=987654321)
    test.run_until_stopped(lambda arm: 1)
    head, *entries = map(json.loads, test.get("export?format=jsonl").splitlines())
    assert entries == test.get_log()
    assert (head["seed"], head["entries"]) == ("987654321", len(entries))
    assert {name: head[name] for name in ("design", "rule_version")} == entries[0]["data"]
    assert "987654321" not in test.get("export") + json.dumps([test.get_status(), entries])
    api.get_handle("absent").get("export", expect=404)


def test_formulas_stay_text_and_numbers_stay_numbers(api):
    names = ["=1+1", "+1", "-1", "@A1", " =1", "'quoted", 'plain, "é"']
    test = api.create_test(arms=names, outcome=AMOUNTS)
    test.report([{"arm": name, "value": -2.5, "id": name} for name in names])
    test.post("pause", {"reason": "=1+1"})
    text = test.get("export").removeprefix("\ufeff")
    rows = list(csv.DictReader(io.StringIO(text)))
    for row, entry in zip(rows, test.get_log(), strict=True):
        for name in ("seq", "transaction", "request", "hash"):
            assert row[name] == ("" if entry[name] is None else str(entry[name]))
    outcomes = [row for row in rows if row["kind"] == "outcome"]
    for column in ("arm", "id"):
        assert [row[column] for row in outcomes] == [f"'{n}" for n in names[:-1]] + names[-1:]
    assert text.count(",-2.5,") == len(names)
    assert json.loads(rows[-1]["details"]) == {"reason": "=1+1"}


def test_an_export_holds_no_connection_and_fails_if_its_test_is_replaced(api, store, small_pages):
    api.create_test(id="t").assign(10)
    kept_for_writes = 1 if store.database.engine.name == "sqlite" else 0
    pages = export.Export(store, "t").iterate_pages(json.loads)
    next(pages)
    assert store.database.engine.pool.checkedout() == kept_for_writes
    api.request("DELETE", "/v1/tests/t", expect=204)
    api.create_test(id="t").assign(10)
    with pytest.raises(NotFoundError):
        next(pages)


def test_writes_continue_during_a_long_export(server, live_api):
    """The file is larger than the sockets' buffers, so the server is still sending it."""
    test = live_api.create_test(outcome=AMOUNTS)
    rows = "".join(f"a,0,{number:x>200}\n" for number in range(40_000))
    test.post("outcomes", f"arm,value,id\n{rows}".encode(), headers={"Content-Type": "text/csv"})
    with (
        server.create_client() as client,
        client.stream("GET", f"{test.path}/export?format=jsonl") as response,
    ):
        lines = response.iter_lines()
        length = json.loads(next(lines))["entries"]
        for _ in range(5):
            assert test.report({"arm": "b", "value": 1})["accepted"] == 1
        entries = list(map(json.loads, lines))
    assert [entry["seq"] for entry in entries] == list(range(1, length + 1))
    assert [item["data"]["arm"] for item in entries if item["kind"] == "outcome"] == ["a"] * 40_000
