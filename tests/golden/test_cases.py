"""Recorded request sequences give the recorded responses."""

import pytest

from tests.golden.changes import apply_api_changes
from tests.golden.comparison import replay_steps
from tests.golden.databases import RELEASES, load_cases

_POSTGRESQL_EMPTY_CASES = ("states", "conflicts", "threshold_windows-sums")


def list_cases():
    """PostgreSQL skips most `empty` cases: its `stored` cases continue the same designs."""
    return [
        pytest.param(backend, release, source, name, id=f"{backend}-{release}-{source}-{name}")
        for backend in ("sqlite", "postgresql")
        for release in RELEASES
        for source in ("empty", "stored", "backup")
        for name in load_cases(release, source)
        if (backend, source) != ("postgresql", "empty") or name in _POSTGRESQL_EMPTY_CASES
    ]


@pytest.mark.parametrize(
    ("databases", "release", "source", "name"), list_cases(), indirect=["databases"]
)
def test_replay(databases, release, source, name, open_player):
    steps = map(apply_api_changes, load_cases(release, source)[name])
    replay_steps(open_player(release, source, name), steps, f"{source}-{name}")
