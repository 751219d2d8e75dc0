"""Recorded exports pass `murphy verify`, and recorded databases still produce them."""

import pytest

from tests.golden.comparison import Comparison
from tests.golden.databases import RELEASES, load_exports
from tests.golden.player import parse_json_lines, verify_export

pytestmark = pytest.mark.parametrize("release", RELEASES)


@pytest.mark.parametrize("suffix", ["jsonl", "unseeded.jsonl"])
def test_export_passes_verification(release, suffix):
    for test_id, export in load_exports(release, suffix).items():
        head = parse_json_lines(export)[0]
        assert (head.get("seed") is not None) == (suffix == "jsonl"), test_id
        verify_export(export, head["log_hash"], test_id)


@pytest.mark.parametrize(
    ("databases", "source"),
    [("sqlite", "stored"), ("postgresql", "stored"), ("postgresql", "moved")],
    indirect=["databases"],
)
def test_database_produces_recorded_exports(release, databases, source, open_player):
    player, csv_exports = open_player(release, source), load_exports(release, "csv")
    for test_id, export in load_exports(release, "jsonl").items():
        request = f"GET /v1/tests/{test_id}/export?format="
        head, *entries = player.send_request(f"{request}jsonl").text.splitlines()
        expected_head, *expected_entries = export.splitlines()
        assert entries == expected_entries, test_id
        comparison = Comparison()
        comparison.check_result(*map(parse_json_lines, (expected_head, head)), f"{request}jsonl")
        comparison.check_hashes()
        csv_lines = player.send_request(f"{request}csv").text.splitlines()
        assert csv_lines == csv_exports[test_id].splitlines(), test_id
