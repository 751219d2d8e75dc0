"""Webhooks from the API to the endpoint. Only the test's own receivers are allowed."""

import json
import time
from contextlib import closing, contextmanager
from datetime import datetime
from threading import Event

import pytest
import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook

from murphy.cli.local_server import run_local_server
from murphy.engine.commands import Note, ReportAndAssign
from murphy.jobs.webhook_dispatcher import LEASE_SECONDS, MAX_THREADS, WebhookDispatcher
from murphy.store.subscriptions import MAX_WEBHOOKS
from murphy.store.tables import messages, webhooks
from murphy.webhooks.destinations import Destinations
from tests.support.client import DAY, KEY, Api, build_totals, get_error_pointers, run_in_parallel
from tests.support.receiver import make_responder, run_receiver, wait_until

HOOKS = "/v1/webhooks"


@pytest.fixture
def receiver():
    with run_receiver() as server:
        yield server


@pytest.fixture
def create_dispatcher(store, receiver):
    def create_for_receivers(*others):
        hosts = [each.host for each in (receiver, *others)]
        return WebhookDispatcher(store, Destinations(hosts, only_allowed=True))

    return create_for_receivers


@pytest.fixture
def deliver(create_dispatcher):
    """Each call is like a restart."""

    def deliver_once():
        dispatcher = create_dispatcher()
        dispatcher.dispatch_due_messages()
        dispatcher.join_threads()

    return deliver_once


def create_webhook(api, receiver, **more):
    return api.post(HOOKS, {"url": receiver.url, **more}, expect=201)


def get_webhook(api):
    return api.get(HOOKS)["webhooks"][0]


def count_messages(api):
    return [
        (h["pending"], h["delivered"], h["failed"]) for h in api.get_all_pages(HOOKS, "webhooks", 7)
    ]


@contextmanager
def run_server(location, *receivers):
    hosts = [each.host for each in receivers]
    with (
        run_local_server(location, 2, key=KEY, webhook_hosts=hosts) as server,
        server.create_client() as client,
    ):
        yield Api.from_http_client(client)


def test_parallel_final_outcomes_give_one_message_which_survives_kill_9(location, receiver):
    # This server delivers nothing, and leaving the block sends it SIGKILL.
    with run_server(location) as api:
        secret, test = create_webhook(api, receiver)["secret"], api.create_test()
        responses = run_in_parallel(lambda _: test.report(build_totals("a", 50, 50)), range(16))
        assert count_messages(api) == [(1, 0, 0)]
    assert receiver.received == []
    with run_server(location, receiver) as api:
        wait_until(lambda: count_messages(api) == [(0, 1, 0)])
        (entry,) = api.get_handle(test.id).get_log("decided")
    ((body, headers),) = receiver.received
    assert Webhook(secret).verify(body, headers) == {
        "type": "test.decided",
        "timestamp": entry["at"],
        "data": {"test": test.id, "seq": entry["seq"], "decision": entry["data"]},
    }
    assert [response["decision"] for response in responses] == [entry["data"]] * 16


def test_a_message_is_resent_after_its_node_is_killed(location, receiver, clock, deliver):
    released = Event()
    receiver.respond = lambda _: released.wait(30)
    with run_server(location, receiver) as api:
        create_webhook(api, receiver)
        api.create_test().post("stop")
        wait_until(lambda: receiver.received)
    released.set()
    receiver.respond = make_responder(204)
    for delay, attempts in [(0, 1), (LEASE_SECONDS, 2), (DAY, 2)]:
        clock.now = time.time() + delay
        run_in_parallel(lambda _: deliver(), range(4))
        assert len(receiver.received) == attempts
    assert len({(body, headers["webhook-id"]) for body, headers in receiver.received}) == 1


def test_a_webhook_gets_later_events_of_its_test_only(api, store, receiver, deliver):
    api.create_test().post("stop")
    subscribed, other = api.create_test(), api.create_test()
    secret = create_webhook(api, receiver, test=subscribed.id)["secret"]
    store.writer.submit_command(subscribed.id, Note(kind="warning", data={"detail": "é"}))
    for test in (other, subscribed):
        test.post("stop")
    deliver()
    events = [Webhook(secret).verify(*request) for request in receiver.received]
    assert [each["type"] for each in events] == ["test.warning", "test.decided"]
    assert {each["data"]["test"] for each in events} == {subscribed.id}
    assert events[0]["data"]["warning"] == {"detail": "é"}
    assert len({headers["webhook-id"] for _, headers in receiver.received}) == 2
    assert secret not in json.dumps(api.get(HOOKS))


def test_a_decision_that_rolls_back_leaves_no_message(api, store, receiver):
    create_webhook(api, receiver)
    test = api.create_test()

    def fail_after_the_message(_, __, statement, *___):
        if statement.startswith("INSERT INTO webhook_messages"):
            raise OSError

    sa.event.listen(store.database.engine, "after_cursor_execute", fail_after_the_message)
    with pytest.raises(OSError):  # noqa: PT011
        store.writer.submit_chunks(
            test.id, [ReportAndAssign(outcomes=[build_totals("a", 50.0, 50.0)])]
        )
    assert (count_messages(api), test.get_status()["decision"]) == ([(0, 0, 0)], None)


def test_other_writes_never_touch_the_outbox(api, store, receiver):
    create_webhook(api, receiver)
    test, statements = api.create_test(), []
    sa.event.listen(
        store.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    test.report_value(test.assign(2), 1)
    assert statements
    assert not any("webhook" in each for each in statements)


def test_retries_back_off_keep_their_id_and_end(api, clock, receiver, deliver):
    create_webhook(api, receiver)
    receiver.respond = make_responder(500)
    api.create_test().post("stop")
    for delay, attempts in [(0, 1), (4, 1), (2, 2), (29, 2), (7, 3)]:
        clock.now += delay
        deliver()
        assert len(receiver.received) == attempts
    assert api.get(HOOKS)["webhooks"][0]["last_error"] == "The endpoint answered 500."
    for _ in range(10):
        clock.now += 2 * DAY
        deliver()
    assert (len(receiver.received), count_messages(api)) == (11, [(0, 0, 1)])
    receiver.respond = make_responder(204)
    api.post(f"{HOOKS}/{get_webhook(api)['id']}/adopt")
    deliver()
    assert count_messages(api) == [(0, 1, 0)]
    assert len({(body, headers["webhook-id"]) for body, headers in receiver.received}) == 1


def test_retries_have_jitter(api, clock, receiver, deliver):
    for _ in range(8):
        create_webhook(api, receiver)
    receiver.respond = make_responder(500)
    api.create_test().post("stop")
    deliver()
    delays = {
        datetime.fromisoformat(webhook["next_attempt_at"]).timestamp() - clock.now
        for webhook in api.get(HOOKS)["webhooks"]
    }
    assert len(delays) > 4
    assert 5 <= min(delays) < max(delays) <= 6


@pytest.mark.parametrize(
    ("status", "headers", "delay"),
    [(503, {"Retry-After": "600"}, 600), (429, {}, 5), (502, {}, 5), (504, {}, 5)],
)
def test_an_overloaded_endpoint_delays_all_its_messages(
    api, clock, receiver, deliver, status, headers, delay
):
    create_webhook(api, receiver)
    for _ in range(2):
        api.create_test().post("stop")
    receiver.respond = make_responder(status, **headers)
    deliver()
    receiver.respond = make_responder(204)
    for elapsed, expected in [(0.99 * delay, (2, 0, 0)), (0.22 * delay, (0, 2, 0))]:
        clock.now += elapsed
        deliver()
        assert count_messages(api) == [expected]


def test_a_410_suspends_the_webhook_and_keeps_its_messages(api, clock, receiver, deliver, caplog):
    webhook_id = create_webhook(api, receiver)["id"]
    receiver.respond = make_responder(410)
    for _ in range(3):
        api.create_test().post("stop")
        deliver()
        clock.now += DAY
    assert (len(receiver.received), count_messages(api)) == (1, [(3, 0, 0)])
    webhook = get_webhook(api)
    assert (webhook["suspension"], webhook["next_attempt_at"]) == ("endpoint_gone", None)
    assert webhook_id in caplog.text
    assert "murphy_webhooks_suspended 1.0" in api.send("GET", "/metrics").text
    receiver.respond = make_responder(204)
    assert api.post(f"{HOOKS}/{webhook_id}/adopt")["suspension"] is None
    deliver()
    assert count_messages(api) == [(0, 3, 0)]


def test_a_revoked_keys_webhook_is_suspended_until_adopted(location, receiver):
    with run_server(location, receiver) as api:
        webhook = create_webhook(api.use_new_key("alice", "admin"), receiver)
        create_webhook(api, receiver)
        api.post("/v1/keys/alice/revoke")
        for _ in range(2):
            api.create_test().post("stop")
        wait_until(lambda: count_messages(api)[1] == (0, 2, 0))
        assert (count_messages(api)[0], len(receiver.received)) == ((2, 0, 0), 2)
        assert get_webhook(api)["suspension"] == "owner_revoked"
        secret = api.post(f"{HOOKS}/{webhook['id']}/rotate-secret", expect=201)["secret"]
        assert api.post(f"{HOOKS}/{webhook['id']}/adopt")["owner"] == "admin"
        wait_until(lambda: count_messages(api)[0] == (0, 2, 0))
    assert secret != webhook["secret"]
    assert Webhook(secret).verify(*receiver.received[-1])


def test_many_workers_send_each_message_once(api, receiver, deliver):
    for _ in range(3):
        create_webhook(api, receiver)
    for _ in range(5):
        api.create_test().post("stop")
    run_in_parallel(lambda _: deliver(), range(6))
    ids = [headers["webhook-id"] for _, headers in receiver.received]
    assert (len(ids), len(set(ids)), count_messages(api)) == (15, 15, [(0, 5, 0)] * 3)


def test_a_stalled_workers_lease_is_taken_over(api, clock, receiver, create_dispatcher, deliver):
    create_webhook(api, receiver)
    api.create_test().post("stop")
    released = Event()
    receiver.respond = lambda _: released.wait(30)
    with closing(create_dispatcher()) as stalled:
        stalled.dispatch_due_messages()
        wait_until(lambda: receiver.received)
        deliver()
        assert len(receiver.received) == 1
        receiver.respond = make_responder(200)
        clock.now += LEASE_SECONDS
        deliver()
        released.set()
    # The stalled worker's late failure did not undo the delivery.
    assert (len(receiver.received), count_messages(api)) == (2, [(0, 1, 0)])


def test_dead_endpoints_do_not_starve_a_live_one(api, clock, receiver, create_dispatcher):
    released = Event()
    with run_receiver(make_responder(500)) as dead, closing(create_dispatcher(dead)) as dispatcher:
        for _ in range(MAX_THREADS):
            create_webhook(api, dead)
        api.create_test().post("stop")
        dispatcher.dispatch_due_messages()
        dispatcher.join_threads()
        dead.respond = lambda _: released.wait(30)
        clock.now += 6
        dispatcher.dispatch_due_messages()
        wait_until(lambda: len(dead.received) == 2 * MAX_THREADS)
        create_webhook(api, receiver)
        api.create_test().post("stop")
        dispatcher.dispatch_due_messages()
        wait_until(lambda: receiver.received)
        assert all(thread.is_alive() for thread in dispatcher._threads[True].values())
        released.set()


def test_deleting_removes_all_rows(api, store, receiver, deliver):
    def count_rows():
        with store.database.open_connection() as connection:
            return [len(connection.execute(t.select()).all()) for t in (webhooks, messages)]

    for_all, deleted = create_webhook(api, receiver), api.create_test()
    create_webhook(api, receiver, test=deleted.id)
    for test in (deleted, api.create_test()):
        test.post("stop")
    assert count_rows() == [2, 3]
    api.request("DELETE", deleted.path, expect=204)
    assert count_rows() == [1, 1]
    for status in (204, 404):
        api.request("DELETE", f"{HOOKS}/{for_all['id']}", expect=status)
    deliver()
    assert (count_rows(), receiver.received) == ([0, 0], [])


def test_creation_validates_its_input_and_is_idempotent(api, receiver):
    bad = ["", "a.test", "ftp://a.test", "http://", "http://u:p@a.test", "http://a.test:99999"]
    bad += ["http://a b/", "http://a.test/\r\nX: 1", "http://a.test/\ud800", "http://xn--/", 1]
    for url in bad:
        assert set(get_error_pointers(api.post(HOOKS, {"url": url}, expect=422))) == {"/url"}
    api.post(HOOKS, {"url": receiver.url, "test": "absent"}, expect=404)
    body = {"url": receiver.url}
    first, *retries = run_in_parallel(
        lambda _: api.post(HOOKS, body, key="k", expect=201), range(4)
    )
    assert retries == [first] * 3
    api.post(HOOKS, {"url": receiver.url + "2"}, key="k", expect=409)
    run_in_parallel(lambda _: api.post(HOOKS, body, expect=(201, 409)), range(MAX_WEBHOOKS + 3))
    assert len(count_messages(api)) == MAX_WEBHOOKS
