"""A client that checks every response's status and documented schema."""

import atexit
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

from murphy.api.app import create_app
from murphy.api.authentication import Authenticator
from murphy.api.operation import Services
from murphy.jobs.process_pool import ProcessPool
from tests.support.contract import validate_response
from tests.support.storage import expire_due_tests, get_earliest_due_time

KEY = "a-key-for-tests"
DAY = 86_400
ENDLESS = {"stopping": {"min_observations": 10**9}}
# Shared, as starting a child takes a second.
BACKGROUND = ProcessPool(max_waiting=8)
atexit.register(BACKGROUND.close)


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0
        self.stores = []

    def __call__(self):
        return self.now

    def advance(self, seconds):
        """Simulate a running service: process each deadline on time, except in the last second."""
        end = self.now + seconds
        for store in self.stores[-1:]:
            while (due := get_earliest_due_time(store)) and due < end - 1:
                self.now = max(self.now, due) + 0.001
                expire_due_tests(store)
        self.now = end

    def format_now(self):
        return datetime.fromtimestamp(self.now, UTC).isoformat()


def build_threshold(of="max", at=0.5):
    return {"type": "threshold", "of": of, "threshold": at}


def build_design(**fields):
    return {"question": build_threshold(), "arms": ["a", "b"]} | fields


def build_totals(arm, count, total, mode="increment", **more):
    return {"arm": arm, "count": count, "sum": total, "mode": mode, **more}


def get_counts(response):
    return response["accepted"], response["duplicates"], response["late"]


def get_error_pointers(problem):
    return [error.get("pointer", error.get("parameter")) for error in problem["errors"]]


def run_in_parallel(function, items):
    """Call the function on every item, in threads that start simultaneously."""
    barrier = Barrier(len(items))

    def call_after_barrier(item):
        barrier.wait()
        return function(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call_after_barrier, items))


class Api:
    def __init__(self, send):
        """`send(method, path, bytes, headers)` returns a Flask or httpx response."""
        self.send = send

    @classmethod
    def from_store(cls, store):
        app = create_app(Services(store, Authenticator(KEY), BACKGROUND))
        app.testing = True
        client = app.test_client(use_cookies=False)
        key = {"Authorization": f"Bearer {KEY}"}
        return cls(
            lambda method, path, body=None, headers=(): client.open(
                path, method=method, data=body, headers=key | dict(headers), buffered=True
            )
        )

    @classmethod
    def from_http_client(cls, client):
        return cls(
            lambda method, path, body=None, headers=None: client.request(
                method, path, content=body, headers=headers
            )
        )

    def use_key(self, secret):
        """A client of the same server that sends `secret` as its key."""
        key = {"Authorization": f"Bearer {secret}"}
        return Api(
            lambda method, path, body=None, headers=(): self.send(
                method, path, body, key | dict(headers)
            )
        )

    def use_new_key(self, name, role, **fields):
        created = self.post("/v1/keys", {"name": name, "role": role, **fields}, expect=201)
        return self.use_key(created["secret"])

    def request(self, method, path, body=None, *, expect=200, key=None, headers=None):
        """A `body` of bytes is sent unchanged. `key` is the Idempotency-Key."""
        headers = {"Content-Type": "application/json", **(headers or {})}
        if key is not None:
            headers["Idempotency-Key"] = key
        raw = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        response = self.send(method, path, raw, headers)
        status, text = response.status_code, response.text
        assert status in (expect if isinstance(expect, tuple) else (expect,)), text[:1000]
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        return validate_response(method, path, status, media_type, text)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def get_all_pages(self, path, name, limit=1000, query=""):
        items, cursor = [], ""
        while True:
            page = self.get(f"{path}?limit={limit}{cursor}{query and '&'}{query}")
            items += page[name]
            if page["next_cursor"] is None:
                return items
            cursor = f"&cursor={page['next_cursor']}"

    def create_test(self, **fields):
        return self.get_handle(self.post("/v1/tests", build_design(**fields), expect=201)["id"])

    def get_handle(self, test_id):
        return ApiTestHandle(self, test_id)


class ApiTestHandle:
    """One test's routes. `next`, `assign`, `report` and `cancel` are named as in murphy.client."""

    def __init__(self, api, test_id):
        self.api, self.id, self.path = api, test_id, f"/v1/tests/{test_id}"

    def get(self, route, **options):
        return self.api.get(f"{self.path}/{route}", **options)

    def post(self, route, body=None, **options):
        return self.api.post(f"{self.path}/{route}", body, **options)

    def next(self, **body):
        return self.post("next", body)

    def assign(self, count):
        return self.post("assignments", {"count": count})["assignments"]

    def report(self, outcomes, **options):
        return self.post("outcomes", outcomes, **options)

    def report_value(self, assignments, value):
        return self.report([{"assignment": item["id"], "value": value} for item in assignments])

    def cancel(self, assignment_id, **options):
        return self.post(f"assignments/{assignment_id}/cancel", **options)

    def get_status(self):
        return self.api.get(self.path)

    def get_arm_values(self, field):
        return {arm["id"]: arm[field] for arm in self.get_status()["arms"]}

    def get_blockers(self):
        return [blocker["reason"] for blocker in self.get_status()["waiting_for"]]

    def get_log(self, kind=None):
        entries = self.api.get_all_pages(f"{self.path}/log", "entries")
        return [entry for entry in entries if kind in (None, entry["kind"])]

    def assert_rejected(self, route, body=None, status=422, **options):
        """Assert that the request fails and changes nothing. Returns its error pointers."""
        before = self.get_status(), self.get_log(), self.get("assignments")
        problem = self.post(route, body, expect=status, **options)
        assert (self.get_status(), self.get_log(), self.get("assignments")) == before
        return get_error_pointers(problem)

    def run_until_stopped(self, observe, max_steps=1000):
        """Assign and report one outcome at a time until the test stops. Returns the arms."""
        arms, response = [], self.next()
        while response["assignment"] and len(arms) < max_steps:
            arms.append(response["arm"])
            outcome = {"assignment": response["assignment"], "value": observe(response["arm"])}
            response = self.next(outcome=outcome)
        return arms
