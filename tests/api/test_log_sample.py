"""The sample of a log, against the log itself; and the sign-in token."""

import time
from collections import Counter

import pytest

from murphy.api.authentication import Authenticator
from murphy.store import sample
from tests.support.client import KEY, build_totals


def estimate_traffic(response):
    counts = Counter()
    for point in response["traffic"]:
        counts[point["arm"]] += point["count"] * response["stride"]
    return counts


def list_evaluations(test):
    return [{"at": entry["at"], **entry["data"]} for entry in test.get_log("judged")]


def test_a_short_log_is_read_completely(api):
    test = api.create_test()
    test.report_value(test.assign(6), 0)
    test.report(build_totals("a", 20, 10, "cumulative"))
    test.report(build_totals("a", 30, 15, "cumulative"))
    response = test.get("log/sample")
    assert response["stride"] == 1
    assert estimate_traffic(response) == Counter(test.get_arm_values("observations"))
    assert response["evidence"] == list_evaluations(test)
    assert response["latest"] == test.get_log()[:-13:-1]


def test_a_long_log_that_repeats_itself_shows_every_arm_and_batch(api):
    test = api.create_test()
    batch = [{"arm": "ab"[index % 2], "value": index // 2 % 2} for index in range(1000)]
    for _ in range(5):
        test.report(batch)
    response = test.get("log/sample")
    assert len(response["traffic"]) <= sample.SAMPLE_SIZE
    assert dict(estimate_traffic(response)) == pytest.approx({"a": 2500, "b": 2500}, rel=0.15)
    assert response["evidence"] == list_evaluations(test)


def test_a_token_authenticates_only_to_its_own_server_for_an_hour(api, monkeypatch):
    def create_token_with_age(seconds_ago):
        then = time.time() - seconds_ago
        with monkeypatch.context() as patch:
            patch.setattr("itsdangerous.TimestampSigner.get_timestamp", lambda _: int(then))
            return Authenticator(KEY).create_token()

    api.use_key(create_token_with_age(3500)).get("/v1/keys", expect=403)
    assert (
        api.use_key(create_token_with_age(3500)).create_test().id
        == api.use_key(create_token_with_age(3500)).get("/v1/tests")["tests"][0]["id"]
    )
    for token in (
        create_token_with_age(3700),
        Authenticator("another").create_token(),
        "sign-in.",
        "sign-in.é.é",
    ):
        api.use_key(token).get("/v1/keys", expect=401)
