"""Two nodes on one database, with clients running workloads."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from threading import Event

from tests.faults.checks import Records
from tests.faults.clients import Client
from tests.faults.processes import Node, reserve_port, wait_until
from tests.faults.workloads import ENDLESS_DESIGNS, WORKLOADS
from tests.support.receiver import run_receiver


class Deployment:
    def __init__(self, database, nodes, receiver, seed):
        self.database, self.nodes, self._receiver = database, nodes, receiver
        self.random = random.Random(seed)
        self._finishing, self._aborted = Event(), Event()
        ports = [node.port for node in nodes]
        self.admin = Client("admin", seed, ports, self._aborted)
        self._clients = [
            Client(f"c{number}", seed, ports, self._aborted) for number in range(len(WORKLOADS))
        ]
        self._jobs = []
        # Those that faults send over sockets of their own.
        self.raw_writes = []

    @contextmanager
    def apply_load(self):
        hook = json.dumps({"url": self._receiver.url})
        headers = {"Content-Type": "application/json", "Idempotency-Key": "hook"}
        _, created = self.admin.request("POST", "/v1/webhooks", hook, headers)
        self._secret = json.loads(created)["secret"]
        for test, design in ENDLESS_DESIGNS.items():
            self.admin.post(test, "/v1/tests", {"id": test, **design}, expected=(200, 201))
        with ThreadPoolExecutor(len(WORKLOADS)) as pool:
            try:
                self._jobs = [
                    pool.submit(self._run_workload, client, workload)
                    for client, workload in zip(self._clients, WORKLOADS, strict=True)
                ]
                yield
                self._finishing.set()
                self.wait_until(lambda: all(job.done() for job in self._jobs), "the clients finish")
            except BaseException:
                self._aborted.set()
                for node in self.nodes:
                    node.kill()
                raise

    def _run_workload(self, client, workload):
        with closing(client):
            for _ in workload(client):
                if self._finishing.is_set():
                    return

    def wait_until(self, condition, description):
        def check_condition():
            is_met = condition()
            for job in self._jobs:
                if job.done():
                    job.result()
            return is_met

        wait_until(check_condition, description)

    def _list_writes(self):
        return [write for client in (self.admin, *self._clients) for write in client.writes]

    def _list_failures(self):
        return [each for client in (self.admin, *self._clients) for each in client.failures]

    def watch_failures(self):
        """A function that lists the clients' failed attempts from now on."""
        offsets = [(client, len(client.failures)) for client in self._clients]
        return lambda: [each for client, offset in offsets for each in client.failures[offset:]]

    def wait_for_responses(self, nodes):
        """Twice, as the first response may have been under way."""
        targets = [
            (client, node.port, client.acknowledged[node.port] + 2)
            for client in self._clients
            for node in nodes
        ]
        self.wait_until(
            lambda: all(client.acknowledged[port] >= target for client, port, target in targets),
            "every client gets responses",
        )

    def _list_decided_tests(self):
        return {write.test for write in self._list_writes() if write.responses[0].get("decision")}

    def wait_for_recovery(self):
        """Both nodes respond to every client with no failure between, and one more test decides."""
        before = len(self._list_decided_tests())

        def is_stable():
            failures = self.watch_failures()
            self.wait_for_responses(self.nodes)
            return not failures()

        self.wait_until(is_stable, "the failures end")
        self.wait_until(lambda: len(self._list_decided_tests()) > before, "another test decides")

    def _get_json(self, path):
        return json.loads(self.admin.get(path))

    def collect_records(self):
        """After the load. Windows and webhooks must finish with no more writes."""
        self.wait_until(
            lambda: not self._get_json("/v1/tests/window")["open_assignments"], "windows end"
        )
        self.wait_until(
            lambda: not self._get_json("/v1/webhooks")["webhooks"][0]["pending"], "hooks are sent"
        )
        tests = sorted({write.test for write in self._list_writes()})
        return Records(
            self._list_writes() + self.raw_writes,
            self._list_failures(),
            {test: self.admin.get(f"/v1/tests/{test}/export?format=jsonl") for test in tests},
            {test: self._get_json(f"/v1/tests/{test}") for test in tests},
            list(self._receiver.received),
            self._secret,
        )


@contextmanager
def run_deployment(database, seed, command):
    """`database` has a `url`."""
    with ExitStack() as stack:
        receiver = stack.enter_context(run_receiver())
        ports = [stack.enter_context(reserve_port()) for _ in range(2)]
        nodes = [Node(database.url, port, receiver, command) for port in ports]
        for node in nodes:
            stack.callback(node.kill)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.start, nodes))
        deployment = Deployment(database, nodes, receiver, seed)
        stack.callback(deployment.admin.close)
        yield deployment
