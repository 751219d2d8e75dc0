"""The benchmark's driver gives the same responses as the HTTP app."""

import pytest
from numpy.random import default_rng

from benchmarks.calibration.driver import DAY_SECONDS, START_TIME, Driver
from benchmarks.calibration.forms import build_totals, format_csv
from benchmarks.calibration.matrix import select_cells
from benchmarks.calibration.simulation import drive_test
from murphy.api.files.chunks import CHUNK_SIZE
from murphy.errors import RequestError

TOKEN = "5f3a9c1e"


class ComparingDriver(Driver):
    """Sends each request over HTTP too, and asserts that the responses are equal."""

    def __init__(self, design, api, clock):
        assert clock.now == START_TIME
        design = design | {"id": "calibration"}
        super().__init__(design, token=TOKEN)
        self.handle, self.clock = api.get_handle("calibration"), clock
        self.response_count = 0
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("murphy.store.writer.secrets.token_hex", lambda _: TOKEN)
            api.post("/v1/tests", design, expect=201)

    def compare_responses(self, actual, expected):
        assert actual == expected
        self.response_count += 1
        return actual

    def post_json(self, route, body):
        return self.compare_responses(super().post_json(route, body), self.handle.post(route, body))

    def upload_csv(self, text):
        expected = self.handle.report(text.encode(), headers={"Content-Type": "text/csv"})
        return self.compare_responses(super().upload_csv(text), expected)

    def get_status(self):
        # Only the SQL store computes the hash chain.
        expected = self.handle.get_status() | {"log_hash": ""}
        return self.compare_responses(super().get_status(), expected)

    def get_allocation(self):
        return self.compare_responses(super().get_allocation(), self.handle.get("allocation"))

    def advance_clock(self, seconds):
        super().advance_clock(seconds)
        self.clock.advance(seconds)


@pytest.mark.parametrize(
    "name",
    [
        "threshold-below/service/values/bounded",
        "threshold-above/service/voids/bounded",
        "best_arm/service/window-late-equal/bernoulli",
        "beats_control/allocation/cumulative/gaussian+revenue",
        "beats_control/caller/file-sorted/bernoulli+drift",
        "beats_control/weights/corrections/bernoulli",
        "dose-beats_control/service/patients/bernoulli",
    ],
)
def test_responses_equal_http_responses(name, api, clock):
    (cell,) = select_cells([name])
    driver = ComparingDriver(cell.alternative.build_design(seed=1), api, clock)
    drive_test(cell.alternative, driver, default_rng(1))
    assert driver.response_count >= 3
    assert driver.now >= START_TIME + DAY_SECONDS


def test_multi_chunk_upload_equals_http_upload(api, clock):
    design = {"question": {"type": "beats_control", "control": "a"}, "arms": ["a", "b"], "seed": 1}
    driver, row_count = ComparingDriver(design, api, clock), CHUNK_SIZE + 10
    rows = [
        {"arm": "ab"[index % 2], "allocation": 1, "value": int(index % 7 == 0)}
        for index in range(row_count)
    ]
    assert driver.upload_csv(format_csv(rows))["accepted"] == row_count
    assert driver.get_status()["observations"] == row_count


@pytest.mark.parametrize("fields", [{"count": "many"}, {"arm": "unknown"}])
def test_rejections_equal_http_rejections(fields, api, clock):
    question = {"type": "threshold", "of": "max", "threshold": 0.5}
    driver = ComparingDriver({"question": question, "arms": ["a"], "seed": 1}, api, clock)
    body = build_totals("a", default_rng(1).integers(2, size=10), "increment") | fields
    with pytest.raises(RequestError) as raised:
        Driver.post_json(driver, "outcomes", body)
    problem = driver.handle.report(body, expect=raised.value.status)
    expected = [error["detail"] for error in problem["errors"]]
    assert [message for _, message in raised.value.field_errors] == expected
