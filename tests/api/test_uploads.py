"""Outcomes from CSV files."""

import random

import pytest

from murphy.api import limits
from murphy.api.files import chunks
from tests.support.client import get_counts, get_error_pointers, run_in_parallel

CSV = {"Content-Type": "text/csv"}
AMOUNTS = {"family": "gaussian", "sigma": 1000}
BEST = {"type": "best_arm", "goal": "max"}


def upload_csv(test, text, query="", **options):
    return test.post(f"outcomes?{query}", text.encode(), headers=CSV, **options)


def get_logged_outcomes(test):
    return [entry["data"] for entry in test.get_log("outcome")]


def format_csv(outcomes):
    names = list(dict.fromkeys(name for item in outcomes for name in item))
    rows = [names] + [[str(item.get(name, "")) for name in names] for item in outcomes]
    return "\n".join(map(",".join, rows))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 8)


def test_csv_layouts_are_detected(api):
    for text in [
        "arm,value\na,1\nb,0",
        "\ufeffArm ; VALUE\r\na;TRUE\r\n;\r\n\r\nb;false\r\n",
        'Results, by arm\n\n"arm"\t"value"\t\n a \t1\t\nb\t0\n',
        "sep=|\r|value|arm\r|1.0|a\r|0|b\r",
        'arm, value, id\n"a", "1"\nb, 0,\n',
    ]:
        test = api.create_test()
        assert get_counts(upload_csv(test, text)) == (2, 0, 0)
        assert [(item["arm"], item["value"]) for item in get_logged_outcomes(test)] == [
            ("a", 1),
            ("b", 0),
        ]


def test_number_formats_are_parsed(api):
    for cells, query, expected in [
        (["1.234", "0,5"], "", [1234, 0.5]),
        (["1.234", "0.5"], "", [1.234, 0.5]),
        (["1,234", "1.234.567"], "", [1.234, 1234567]),
        (["2.5-", "１２"], "", [-2.5, 12]),
        (["1,234"], "decimal=point", [1234]),
        (["1,234"], "decimal=comma", [1.234]),
        (["1\u202f234,5", "−2", "1,5E+03", "12,5 %"], "", [1234.5, -2, 1500, 0.125]),
        (["$1,234.50", "($3.00)", "12,34,567", "1'234"], "", [1234.5, -3, 1234567, 1234]),
    ]:
        test = api.create_test(outcome=AMOUNTS)
        upload_csv(test, "arm;value\n" + "".join(f"a;{cell}\n" for cell in cells), query)
        assert [item["value"] for item in get_logged_outcomes(test)] == expected


def test_time_formats_are_parsed(api):
    for cells, query in [
        (["2027-01-02T15:00:00Z", "2027-01-02 16:00+01:00", "2 Jan 2027 15:00 UTC"], ""),
        (["02.01.2027 16:00", "02.01.27 16:00"], "timezone=Europe/Paris"),
        (["02/01/2027 16:00", "13/01/2027 16:00"], "timezone=Europe/Paris"),
        (["1/2/27 3:00 PM", "January 2, 2027 3:00 pm"], "timezone=UTC&dates=month_first"),
    ]:
        test = api.create_test()
        upload_csv(test, "arm;value;at\n" + "".join(f"a;1;{cell}\n" for cell in cells), query)
        times = [item["at"].replace("-13T", "-02T") for item in get_logged_outcomes(test)]
        assert times == ["2027-01-02T15:00:00.000Z"] * len(cells)


def test_totals_take_their_mode_from_the_query(api):
    test = api.create_test()
    text = 'Arm,Count,Sum,Notes\na,"1,000",37,x\nb,"2,500","1,200",y'
    assert get_counts(upload_csv(test, text, "mode=cumulative&ignore=notes")) == (2, 0, 0)
    assert get_counts(upload_csv(test, text, "mode=cumulative&ignore=notes")) == (0, 2, 0)
    assert [(item["count"], item["sum"]) for item in get_logged_outcomes(test)] == [
        (1000, 37),
        (2500, 1200),
    ]


def test_a_stated_charset(api):
    test = api.create_test(arms=["é", "b"])
    for charset in ("windows-1252", "utf-16"):
        raw = "arm,value\né,1".encode(charset)
        assert "charset=" in test.post("outcomes", raw, headers=CSV, expect=422)["detail"]
        stated = {"Content-Type": f"text/csv; charset={charset}"}
        assert get_counts(test.post("outcomes", raw, headers=stated)) == (1, 0, 0)
    assert get_counts(upload_csv(test, "arm,value\ne\u0301,1")) == (1, 0, 0)
    unknown = {"Content-Type": "text/csv; charset=rot13"}
    assert test.assert_rejected("outcomes", b"", headers=unknown) == ["Content-Type"]


def test_invalid_files_are_named_and_change_nothing(api):
    test = api.create_test(outcome=AMOUNTS)
    before = test.get_status(), test.get_log()
    for text, query, pointer, cause in [
        ("", "", None, "no header"),
        ("a,1\nb,0", "", None, "no header"),
        ("Title\n\narm,value\na,1\n\nb,x", "", "/6/value", "not a number"),
        ('arm,value,x\na,1,"two\nlines"\nc,1', "ignore=x", "/4/arm", 'no arm "c"'),
        ("arm,value\na,NaN", "", "/2/value", "not a number"),
        ("arm,value\na,1e999", "", "/2/value", "finite"),
        ("arm,value\na,", "", "/2/value", "empty"),
        ("arm,value\na,0,5", "", "/2/3", "no heading"),
        ("arm,value,id\na,0,5,", "", "/2", "more cells"),
        ('arm,value\na,"1\nb,0', "", "/2", "quotes"),
        ("arm,value,Value\na,1,0", "", "/1/value", "twice"),
        ("arm,value,alocation\na,1,1", "", "/1/alocation", "Did you mean allocation"),
        ("unit,arm,value\nu,a,1", "", "/2/arm", "ignore=arm"),
        ("arm,value,unit\na,1,\n,1,nobody", "", "/3/unit", "no assignment"),
        ("arm;value\na;1.234", "", "/2/value", "decimal="),
        ('arm,value\na,"1,234"', "", "/2/value", "decimal="),
        ("arm;value\na;0.5\na;0,5\na;1,234", "", "/4/value", "decimal="),
        ("arm;value\na;0.5", "decimal=comma", "/2/value", "does not fit"),
        ("arm,value\na,$1\na,£1", "", "/3/value", "one currency"),
        ("arm,count,sum\na,100.000,21.000", "mode=increment", "/2/count", "decimal="),
        ("arm,count,sum\na,10,2", "", "/2/mode", "mode=increment"),
        ("arm,count,sum,mode\na,10,2,Cumulative", "mode=increment", "/2/mode", "differs"),
        ("arm,value,id\na,1,1.23457E+15", "", "/2/id", "rounded"),
        ("arm,value,at\na,1,01/02/2027 10:00", "timezone=UTC", "/2/at", "dates="),
        ("arm,value,at\na,1,2027-01-02 10:00", "", "/2/at", "timezone="),
        ("arm,value,at\na,1,2026-10-25 02:30", "timezone=Europe/Paris", "/2/at", "clocks"),
        ("arm,value\na,1", "timezone=Europe", "timezone", "time zone"),
        ("arm,value\na," + "1" * limits.ROW_LENGTH, "", "/2", "characters"),
    ]:
        problem = upload_csv(test, text, query, expect=422)
        assert get_error_pointers(problem) == ([pointer] if pointer else []), text
        assert cause in problem["detail"]
    assert (test.get_status(), test.get_log()) == before


def test_files_over_the_limits_are_rejected(api, monkeypatch, small_chunks):
    test = api.create_test()
    totals = "arm,count,sum\n" + "a,1,1\n" * 9
    assert get_error_pointers(upload_csv(test, totals, "mode=cumulative", expect=422)) == [
        "/10/arm"
    ]
    monkeypatch.setattr(limits, "FILE_ROWS", 2)
    upload_csv(test, "arm,value\n" + "a,1\n" * 3, expect=413)
    monkeypatch.setattr(limits, "FILE_BYTES", 14)
    upload_csv(test, "arm,value\na,1\n\n", expect=413)
    assert get_counts(upload_csv(test, "arm,value\na,1\n")) == (1, 0, 0)


def test_an_error_in_a_late_chunk_undoes_the_earlier_ones(api, small_chunks):
    test = api.create_test()
    rows = [{"assignment": item["id"], "value": 1} for item in test.assign(30)]
    raw = format_csv([*rows, rows[0] | {"value": 0}]).encode()
    assert test.assert_rejected("outcomes", raw, 409, headers=CSV, key="k") == ["/32/value"]
    assert get_counts(upload_csv(test, format_csv(rows), key="k")) == (30, 0, 0)


def test_a_key_covers_the_whole_file(api, small_chunks):
    test, text = api.create_test(), "arm,value\n" + "a,1\nb,0\n" * 20
    responses = run_in_parallel(lambda _: upload_csv(test, text, key="k"), range(3))
    assert [get_counts(response) for response in responses] == [(40, 0, 0)] * 3
    upload_csv(test, text + "a,1", key="k", expect=422)
    upload_csv(test, text, "decimal=comma", key="k", expect=422)
    test.report({"arm": "a", "value": 1}, key="k", expect=422)
    assert len(get_logged_outcomes(test)) == 40


def assert_same_as_json(api, rows, prepare=lambda test: None, **design):
    json_test, csv_test = (api.create_test(seed=1, **design) for _ in range(2))
    prepare(json_test)
    prepare(csv_test)
    expected, response = json_test.report(rows), upload_csv(csv_test, format_csv(rows))
    assert get_counts(response) == get_counts(expected)
    assert (response["status"], response["progress"]) == (
        expected["status"],
        pytest.approx(expected["progress"]),
    )
    for field in ("observations", "mean"):
        assert csv_test.get_arm_values(field) == pytest.approx(json_test.get_arm_values(field))
    for kind in ("outcome", "pooled", "judged"):
        assert len(csv_test.get_log(kind)) == len(json_test.get_log(kind))


def test_chunks_settle_open_assignments_as_one_request_does(api, small_chunks):
    """Sorted, so that no run of rows covers both arms, and the first alone would decide."""
    rows = [{"arm": "a", "value": int(i < 30), "id": f"r{i}"} for i in range(70)]
    rows += [{"arm": "b", "value": i % 2} for i in range(30)] + [rows[0], {"unit": "u", "value": 1}]
    assert_same_as_json(api, rows, lambda test: test.post("assignments", {"units": list("uvwxy")}))


@pytest.mark.parametrize("outcome", [{}, {"family": "gaussian"}], ids=["rates", "amounts"])
def test_chunks_cover_an_allocation_as_one_request_does(api, small_chunks, outcome):
    draw = random.Random(1).random
    rows = [
        {"arm": arm, "allocation": 1, "value": int(draw() < rate)}
        for arm, rate in (("a", 0.3), ("b", 0.45))
        for _ in range(150)
    ]
    assert_same_as_json(api, rows, question=BEST, outcome=outcome)
    test = api.create_test(question=BEST)
    assert test.assert_rejected("outcomes", format_csv(rows[:150]).encode(), headers=CSV) == [
        "/2/arm"
    ]


def test_a_file_can_carry_toxicities(api):
    arms = [{"id": "low", "dose": 1}, {"id": "high", "dose": 2}]
    safety = {"target": 0.3, "cohort_size": 3}
    test = api.create_test(arms=arms, safety=safety, stopping={"max_observations": 30})
    test.post("assignments", {"units": ["u", "v", "w"]})
    file = b"unit,value,toxicity\nu,1,1\nv,0,FALSE\nw,0,0\n"
    test.post("outcomes", file, headers={"Content-Type": "text/csv"})
    assert (test.get_arm_values("evaluated")["low"], test.get_arm_values("toxicities")["low"]) == (
        3,
        1,
    )
