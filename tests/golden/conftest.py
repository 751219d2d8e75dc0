from contextlib import ExitStack, closing

import pytest

from tests.golden.adapter import pin_rule_version
from tests.golden.databases import Databases
from tests.golden.player import Player


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def databases(request, tmp_path_factory):
    if request.param == "postgresql":
        request.getfixturevalue("postgres")  # skips, or fails in CI, without a server
    with closing(Databases(request.param, tmp_path_factory.mktemp("golden"))) as databases:
        yield databases


@pytest.fixture
def open_player(databases):
    """Serves a new copy of a recorded database, under the rules that it was recorded with."""
    with ExitStack() as stack:
        stack.enter_context(pin_rule_version(1))

        def open_copy(release, source, seed=""):
            location = databases.copy_source(release, source)
            stack.callback(databases.drop_database, location)
            return stack.enter_context(closing(Player(location, seed)))

        yield open_copy
