"""Executes the steps of a case. README.md lists the step types."""

import csv
import io
import json
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256, shake_256
from unittest.mock import patch

from click.testing import CliRunner

from tests.golden.adapter import ADMIN_KEY, COMMAND_LINE, Service, WorkerKilled

# In 2096. `murphy restore` reads the real clock, and a test's time never decreases, so a restore
# is logged at the test's last update on any earlier date.
START_TIME = 4_000_000_000.0
_ERROR_TEXT_FIELDS = ("detail", "errorDetails", "title")
_RECORDED_HEADERS = ("Location", "ETag", "Content-Disposition")
_REVIEW_ERRORS = {"failure": RuntimeError, "kill": WorkerKilled}


@contextmanager
def fix_secrets(seed):
    """Each token depends on `seed` alone, and not on how many were generated before it."""

    def generate_bytes(size=32):
        return shake_256(seed.encode()).digest(size)

    number = int.from_bytes(generate_bytes())
    with patch.multiple(
        "secrets",
        token_bytes=generate_bytes,  # token_hex and token_urlsafe call it
        randbits=lambda bit_count: number % 2**bit_count,
        choice=lambda options: options[number % len(options)],
    ):
        yield


def run_command(*arguments, stdin=None):
    result = CliRunner().invoke(COMMAND_LINE, list(map(str, arguments)), stdin, None, False)
    assert result.exit_code == 0, result.output
    return result.output


def restore_backup(path, location):
    with fix_secrets(path.name):
        run_command("restore", path, "--database", location)


def verify_export(export, log_hash, test_id):
    try:
        run_command("verify", "-", "--log-hash", log_hash, stdin=export)
    except AssertionError as error:
        error.add_note(f"In the export of test {test_id}.")
        raise


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def remove_fields(value, names):
    if isinstance(value, list):
        return [remove_fields(item, names) for item in value]
    if isinstance(value, dict):
        return {key: remove_fields(item, names) for key, item in value.items() if key not in names}
    return value


def _parse_csv_export(text):
    rows = csv.DictReader(io.StringIO(text))
    return [row | {"details": json.loads(row["details"] or "null")} for row in rows]


def _check_hash_chain(entries):
    """An independent implementation of the algorithm in docs/audit.md."""
    previous_hash = ""
    for entry in entries:
        seconds = datetime.fromisoformat(entry["at"]).timestamp()
        fields = [entry[name] for name in ("by", "kind", "transaction", "request")]
        data = json.dumps(entry["data"], separators=(",", ":"))
        text = "\n".join(map(str, [previous_hash, entry["seq"], seconds, *fields, data]))
        previous_hash = sha256(text.encode()).hexdigest()
        assert entry["hash"] == previous_hash, f"Entry {entry['seq']} has the wrong hash."


class Player:
    def __init__(self, location, seed):
        self.now = START_TIME
        self._location = location
        self._seed = seed
        self._step_count = 0
        self._start_service()

    def _start_service(self):
        self._service = Service(self._location, lambda: self.now)
        self._service.app.testing = True
        self._client = self._service.app.test_client(use_cookies=False)

    def close(self):
        self._service.close()

    def send_request(self, request, body=None, text=None, headers=None, key=ADMIN_KEY):
        """`request` is a method and a path. `body` is sent as JSON, and `text` as it is."""
        method, path = request.split(" ", 1)
        defaults = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        data = text if body is None else json.dumps(body)
        return self._client.open(
            path, method=method, data=data, headers=defaults | (headers or {}), buffered=True
        )

    def end_suspensions(self):
        """What an admin does after a restore."""
        for route, id_field, action in [("keys", "name", "confirm"), ("webhooks", "id", "adopt")]:
            for item in self.send_request(f"GET /v1/{route}").json[route]:
                if item["suspension"]:
                    self.send_request(f"POST /v1/{route}/{item[id_field]}/{action}")

    def execute_step(self, step):
        """Returns the step's result, without the wording of errors."""
        self._step_count += 1
        arguments = {name: step[name] for name in step if name not in ("type", "expected")}
        with fix_secrets(f"{self._seed} {self._step_count}"):
            return getattr(self, f"_execute_{step['type']}")(**arguments)

    def _execute_request(self, **arguments):
        response = self.send_request(**arguments)
        if response.mimetype == "text/csv":
            body = _parse_csv_export(response.text)
        elif response.is_json:
            body = response.json
        else:
            body = parse_json_lines(response.text)
        if response.status_code >= 400:
            body = remove_fields(body, _ERROR_TEXT_FIELDS)
            # In release 0.1.0, the order of unknown fields depended on PYTHONHASHSEED.
            body.get("errors", []).sort(key=json.dumps)
        headers = {name: value for name, value in response.headers if name in _RECORDED_HEADERS}
        return {"status": response.status_code, "body": body, **headers}

    def _execute_clock(self, time, expiry_times=()):
        for self.now in expiry_times:
            self._service.run_due_expiries()
        self.now = time

    def _execute_review(self, error=None, during=()):
        results = []

        def run_before_job():
            if error:
                raise _REVIEW_ERRORS[error]
            results.extend(map(self.execute_step, during[len(results) :]))

        self._service.run_due_reviews(run_before_job)
        return results

    def _execute_group(self, test, steps):
        results, pending = [None] * len(steps), list(enumerate(steps))

        def send_next():
            if not pending:
                return False
            index, step = pending.pop(0)
            results[index] = self.execute_step(step)
            return True

        self._service.apply_as_group(test, send_next)
        return results

    def _execute_restart(self):
        self.close()
        self._start_service()

    def _execute_audit(self, test, skip=0):
        status = self.send_request(f"GET /v1/tests/{test}").json
        export = self.send_request(f"GET /v1/tests/{test}/export?format=jsonl").text
        head, *entries = parse_json_lines(export)
        _check_hash_chain(entries)
        assert status["log_hash"] == head["log_hash"] == entries[-1]["hash"]
        verify_export(export, status["log_hash"], test)
        return {"entries": entries[skip:], "head": head, "status": status}
