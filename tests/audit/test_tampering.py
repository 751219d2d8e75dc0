"""Changes to the stored log, forgeries with a new chain, and the command."""

import json
from copy import deepcopy

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from murphy.audit.errors import DiscrepancyError, find_difference
from murphy.audit.verify import verify_export
from murphy.cli import main
from murphy.store.tables import designs, log, tests
from tests.audit.support import (
    encode_lines,
    export_records,
    get_discrepancy,
    recompute_chain,
    remove_seed,
)
from tests.support.client import build_totals


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "murphy.db")


@pytest.fixture
def test(api):
    test = api.create_test(id="t", seed=1, arms=["a", "b"])
    test.cancel(test.next()["assignment"])
    test.run_until_stopped(lambda arm: arm == "b")
    return test


@pytest.fixture
def records(test):
    records = export_records(test)
    assert recompute_chain(deepcopy(records)) == records
    return records


@pytest.fixture
def execute(store):
    """Executes statements as the database's owner, without the append-only triggers."""

    def execute_statements(*statements):
        with store.database.begin_write() as connection:
            for statement in statements:
                connection.execute(statement)

    execute_statements(sa.text("DROP TRIGGER log_no_update"), sa.text("DROP TRIGGER log_no_delete"))
    return execute_statements


def find_first_entry(records, kind):
    return next(item for item in records if item["kind"] == kind)


def test_any_change_to_any_stored_entry_is_named(api, store, execute):
    test = api.create_test()
    test.cancel(test.next()["assignment"])
    test.report_value(test.assign(1), 1)
    test.report(build_totals("a", 100, 90))
    test.post("archive")
    with store.database.open_connection() as connection:
        rows = [row._asdict() for row in connection.execute(log.select().order_by("seq"))]
    assert [row["kind"] for row in rows[-2:]] == ["decided", "archived"]
    for row in rows:
        seq, is_row = row["seq"], log.c.seq == row["seq"]
        changes = {
            "test": row["test"] + 1,
            "seq": 1000,
            "at": row["at"] + 0.001,
            "key_name": "someone",
            "kind": "late",
            "data": row["data"] | {"arm": "c"},
            "first_seq": row["first_seq"] + 1,
            "request": 1 if row["request"] == 0 else 0,
            "hash": row["hash"][::-1],
        }
        assert changes.keys() == row.keys()
        edits = [log.update().where(is_row).values({name: new}) for name, new in changes.items()]
        for edit in [*edits, log.delete().where(is_row), log.delete().where(log.c.seq >= seq)]:
            execute(edit)
            assert get_discrepancy(export_records(test)).seq == seq
            execute(log.delete(), log.insert().values(rows))
    assert verify_export(encode_lines(export_records(test))).header["entries"] == len(rows)


def test_stored_entries_that_swap_positions(test, execute):
    execute(*(log.update().filter_by(seq=a).values(seq=b) for a, b in [(5, 0), (6, 5), (0, 6)]))
    assert get_discrepancy(export_records(test)).seq == 5


def test_a_stored_test_that_differs_from_its_log(test, records, execute):
    execute(tests.update().values(decision=records[-1]["data"] | {"verdict": "below"}))
    assert '/state/decision/verdict" is "below"' in str(get_discrepancy(export_records(test)))
    execute(designs.update().values(design=records[0]["design"] | {"delta": 0.2}))
    assert "/design/delta" in str(get_discrepancy(export_records(test)))
    execute(designs.update().values(seed="2"))
    assert records[get_discrepancy(export_records(test)).seq]["kind"] == "assigned"
    records[0]["state"]["tallies"]["b"]["sum"] -= 1
    assert "/tallies/b/sum" in str(get_discrepancy(records))


def test_a_forged_draw_is_caught_only_with_the_seed(api):
    test = api.create_test()
    test.next()
    head, created, draw = export_records(test)
    draw["data"]["arm"] = {"a": "b", "b": "a"}[draw["data"]["arm"]]
    tallies = head["state"]["tallies"]
    tallies["a"], tallies["b"] = tallies["b"], tallies["a"]
    forged = recompute_chain([head, created, draw])
    assert str(get_discrepancy(forged)).startswith('Entry 2: "/data/arm" is')
    assert verify_export(encode_lines(remove_seed(forged))).kinds["assigned"] == 1


@pytest.mark.parametrize("transform", [list, remove_seed])
def test_a_forged_outcome_no_longer_gives_the_decision(records, transform):
    outcome = [item for item in records if item["kind"] == "outcome"][-1]
    outcome["data"]["value"] = 0.0
    discrepancy = get_discrepancy(recompute_chain(transform(records)))
    assert (discrepancy.seq, "/data/progress" in str(discrepancy)) == (outcome["seq"] + 1, True)


@pytest.mark.parametrize("change", [{"verdict": "below"}, {"observations": 1}, {"assumes": []}])
def test_a_forged_decision_is_detected(records, change):
    records[-1]["data"].update(change)
    records[0]["state"]["decision"].update(change)
    assert get_discrepancy(recompute_chain(records)).seq == records[-1]["seq"]


def test_a_decision_left_out_or_moved_forward(records):
    assert "lacks" in str(get_discrepancy(recompute_chain(deepcopy(records[:-1]))))
    judged = find_first_entry(records, "judged")
    early = records[-1] | {"transaction": judged["transaction"]}
    assert (
        get_discrepancy(recompute_chain([*records[: judged["seq"] + 1], early])).seq
        == judged["seq"] + 1
    )


def test_an_outcome_counted_twice_or_out_of_range(records):
    outcome = find_first_entry(records, "outcome")
    again = outcome | {"transaction": 0}
    assert get_discrepancy(recompute_chain([*deepcopy(records), again])).seq == len(records)
    outcome["data"]["value"] = 7.0
    assert str(get_discrepancy(recompute_chain(records))).startswith(
        f"Entry {outcome['seq']}: The replay rejects"
    )


def test_only_an_anchor_shows_a_consistent_rewrite(records):
    anchor = records[0]["log_hash"]
    find_first_entry(records, "cancelled")["by"] = "someone else"
    forged = recompute_chain(records)
    assert verify_export(encode_lines(forged)).anchored is None
    assert "No entry has the given hash" in str(get_discrepancy(forged, anchor))


def test_damaged_files_are_detected(records):
    intact = encode_lines(records)
    twice = intact[2].replace(b'"by"', b'"by": "someone", "by"')
    extra = json.dumps(records[2] | {"note": "approved"}).encode()
    for seq, damaged in [
        (None, []),
        (None, [b"seq,at,by\n"]),
        (None, intact[1:]),
        *((2, [*intact[:2], line]) for line in (intact[2][:30], b"\xff", b"[]", twice, extra)),
        (len(intact), [*intact, intact[-1]]),
    ]:
        with pytest.raises(DiscrepancyError) as caught:
            verify_export(damaged)
        assert caught.value.seq == seq
    assert get_discrepancy([records[0] | {"log_hash": "0"}, *records[1:]]).seq == len(records) - 1
    del records[1]["data"]["design"]["arms"]
    assert get_discrepancy(recompute_chain(records)).seq == 1


def test_only_floats_have_a_tolerance():
    assert find_difference({"x": [0.1 + 0.2]}, {"x": [0.3]}) is None
    assert find_difference(0.3, 0.3000001)
    assert find_difference(10**12, 10**12 + 1)
    assert find_difference({"x": None}, {})


def test_the_verify_command_reports_its_checks(records, tmp_path):
    def run_verify_command(records, *options):
        (tmp_path / "t.jsonl").write_bytes(b"".join(encode_lines(records)))
        result = CliRunner().invoke(main, ["verify", str(tmp_path / "t.jsonl"), *options])
        return result.exit_code, result.output

    code, text = run_verify_command(records, "--log-hash", records[-3]["hash"].upper())
    assert (code, "NOT CHECKED" in text, "does not cover: 2." in text) == (0, False, True)
    assert text.startswith("Verified")
    code, text = run_verify_command(remove_seed(records))
    assert "Verified" not in text
    assert (code, text.count("NOT CHECKED")) == (0, 2)
    assert run_verify_command(records, "--log-hash", "")[0] == 1
    code, text = run_verify_command(records[:5] + records[6:])
    assert (code, "Entry 5: It is missing" in text) == (1, True)
