"""Several nodes on one database."""

import json
from contextlib import ExitStack, closing

import sqlalchemy as sa

from murphy.cli.admin_key import find_admin_key
from murphy.store.database import open_database
from murphy.store.migrate import DatabaseUnusableError
from tests.server.support import run_node
from tests.support.client import run_in_parallel
from tests.support.receiver import run_receiver, wait_until
from tests.support.storage import expire_due_tests, on_postgresql


@on_postgresql
def test_nodes_migrate_expire_and_deliver_once(location, tmp_path):
    with ExitStack() as stack:
        receiver = stack.enter_context(run_receiver())
        options = {"workers": 2, "key": "shared", "webhook_hosts": [receiver.host]}
        nodes = run_in_parallel(
            lambda name: stack.enter_context(run_node(location, tmp_path / name, **options)), "abc"
        )
        nodes[0].api.post("/v1/webhooks", {"url": receiver.url}, expect=201)

        def create_expiring_test(number):
            test = nodes[number % 3].api.create_test(outcome={"window_seconds": 0.5, "default": 1})
            test.assign(50)
            return test

        tests = run_in_parallel(create_expiring_test, range(12))
        wait_until(
            lambda: nodes[1].api.get_all_pages("/v1/webhooks", "webhooks")[0]["delivered"] == 12
        )
        for test in tests:
            assert (test.get_status()["observations"], len(test.get_log("decided"))) == (50, 1)
        notified = [json.loads(body)["data"]["test"] for body, _ in receiver.received]
        assert sorted(notified) == sorted(test.id for test in tests)
    assert {line["level"] for node in nodes for line in node.read_log()} == {"info"}


@on_postgresql
def test_a_worker_opens_at_most_nine_connections(location, postgres, tmp_path):
    count = sa.text("SELECT count(*) FROM pg_stat_activity WHERE datname = :name")
    with run_node(location, tmp_path / "log") as node:
        run_in_parallel(
            lambda _: (node.api.create_test().next(), node.api.get("/health")), range(32)
        )
        assert 2 <= postgres.scalar(count, {"name": sa.make_url(location).database}) <= 9


def test_workers_share_the_expiry_work(api, open_store, clock, monkeypatch):
    tests = [api.create_test(outcome={"window_seconds": 10, "default": 1}) for _ in range(40)]
    for test in tests:
        test.next()
    clock.now += 10.5
    stores, expired = [open_store() for _ in range(4)], []
    for store in stores:

        def submit(test_id, command, submit=store.writer.submit_command):
            expired.append(test_id)
            return submit(test_id, command)

        monkeypatch.setattr(store.writer, "submit_command", submit)
    run_in_parallel(lambda store: expire_due_tests(store), stores)
    assert [test.get_status()["open_assignments"] for test in tests] == [0] * 40
    # Two workers may race for a test. With no sharing, it would be 160.
    assert len(expired) <= 60


@on_postgresql
def test_only_the_first_node_on_postgresql_makes_a_key(location, tmp_path, monkeypatch):
    monkeypatch.delenv("MURPHY_ADMIN_KEY", raising=False)

    def load_key(name):
        with closing(open_database(location)) as database:
            try:
                return find_admin_key(database, tmp_path / name).secret
            except DatabaseUnusableError as error:
                return error

    results = run_in_parallel(load_key, "abcd")
    (key_file,) = tmp_path.iterdir()
    assert key_file.read_text().strip() == load_key(key_file.name) in results
    assert sum("Set MURPHY_ADMIN_KEY" in str(each) for each in results) == 3
    monkeypatch.setenv("MURPHY_ADMIN_KEY", "shared")
    assert load_key("e") == "shared"
