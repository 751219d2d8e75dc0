"""The API's operations as methods."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from murphy.client import answers
from murphy.client.answers import Assignment, Json, Key, NewKey, Role, Status
from murphy.client.connection import Connection
from murphy.client.downloads import save_export

type Body = Mapping[str, Any]
type Action = Literal["pause", "resume", "stop", "archive", "unarchive", "acknowledge", "vouch"]
type ExportFormat = Literal["csv", "jsonl"]
type TrialAction = Literal["close-arm", "reopen-arm", "history"]
type PatientAction = Literal["not-evaluable", "dose-given", "correct-toxicity"]

_PAGE_SIZE = 1000
# Exceeds the server's time limit for an analysis or a simulation, and the duration of an upload.
_JOB_TIMEOUT_SECONDS = 600


def _quote_segment(text: str) -> str:
    # Dots are escaped too, or `..` would be normalised to the parent path.
    return quote(text, safe="").replace(".", "%2E")


def _encode_id(name: str) -> str:
    # The server decodes a path before routing it, so even a quoted slash would match another route.
    if not name or "/" in name:
        raise ValueError(f"{name!r} is not an id: an id is not empty, and has no slash.")
    return _quote_segment(name)


def _build_test_path(test_id: str, *segments: str) -> str:
    return "/v1/tests/" + "/".join(map(_encode_id, (test_id, *segments)))


def _omit_none(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class Client:
    """Thread-safe. Each failure raises a `MurphyError`, after any safe retries."""

    def __init__(
        self,
        url: str,
        key: str,
        *,
        timeout: float = 30,
        retries: int = 5,
        ca_bundle: str | PathLike[str] | None = None,
    ) -> None:
        self._connection = Connection(url, key, timeout, retries, ca_bundle)
        self._send_request = self._connection.send_request

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.pool.close()

    def _post_json(self, path: str, body: Any, idempotency_key: str | None = None) -> Any:
        return self._send_request("POST", path, body, idempotency_key=idempotency_key)

    def _iterate_pages(self, path: str, field_name: str, **filters: Any) -> Iterator[Any]:
        query = _omit_none(limit=_PAGE_SIZE, **filters)
        while True:
            page = self._send_request("GET", path, query=query)
            yield from page[field_name]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    def create_test(self, design: Body, *, idempotency_key: str | None = None) -> Json:
        return self._post_json("/v1/tests", dict(design), idempotency_key)

    def test(self, test_id: str) -> Json:
        """A test's design, evidence and decision."""
        return self._send_request("GET", _build_test_path(test_id))

    def tests(self, *, status: Status | None = None, archived: bool = False) -> Iterator[Json]:
        """Newest first."""
        return self._iterate_pages("/v1/tests", "tests", status=status, archived=archived)

    def steer(self, test_id: str, action: Action, *, reason: str | None = None) -> Json:
        return self._post_json(_build_test_path(test_id, action), _omit_none(reason=reason))

    def delete_test(self, test_id: str) -> None:
        """Not retried once sent: a retry could delete a new test of the same id."""
        self._send_request("DELETE", _build_test_path(test_id), retryable=False)

    def next(
        self,
        test_id: str,
        *,
        unit: str | None = None,
        outcome: Body | None = None,
        idempotency_key: str | None = None,
    ) -> answers.NextAnswer:
        """Report `outcome`, if given, and ask which arm is next."""
        body = _omit_none(unit=unit, outcome=None if outcome is None else dict(outcome))
        return self._post_json(_build_test_path(test_id, "next"), body, idempotency_key)

    def assign(
        self,
        test_id: str,
        *,
        count: int | None = None,
        units: Sequence[str] | None = None,
        idempotency_key: str | None = None,
    ) -> answers.AssignmentsAnswer:
        """Ask for `count` assignments, or one for each of `units`."""
        body = _omit_none(count=count, units=units)
        return self._post_json(_build_test_path(test_id, "assignments"), body, idempotency_key)

    def report(
        self, test_id: str, outcomes: Body | Sequence[Body], *, idempotency_key: str | None = None
    ) -> answers.OutcomesAnswer:
        """Report one outcome or many, atomically."""
        body = dict(outcomes) if isinstance(outcomes, Mapping) else list(map(dict, outcomes))
        return self._post_json(_build_test_path(test_id, "outcomes"), body, idempotency_key)

    def upload(
        self,
        test_id: str,
        file: str | PathLike[str],
        *,
        charset: str = "utf-8",
        idempotency_key: str | None = None,
        **query: str,
    ) -> answers.OutcomesAnswer:
        """Report a CSV file of outcomes, atomically."""
        return self._send_request(
            "POST",
            _build_test_path(test_id, "outcomes"),
            query=query,
            idempotency_key=idempotency_key,
            extra_timeout=_JOB_TIMEOUT_SECONDS,
            file=(Path(file).read_bytes(), f"text/csv; charset={charset}"),
        )

    def cancel(self, test_id: str, assignment: str, *, reason: str | None = None) -> Assignment:
        path = _build_test_path(test_id, "assignments", assignment, "cancel")
        return self._post_json(path, _omit_none(reason=reason))

    def correct(
        self, test_id: str, correction: Body, *, idempotency_key: str | None = None
    ) -> Json:
        path = _build_test_path(test_id, "corrections")
        return self._post_json(path, dict(correction), idempotency_key)

    def void(
        self,
        test_id: str,
        *,
        units: Sequence[str] | None = None,
        assignments: Sequence[str] | None = None,
        reason: str | None = None,
    ) -> Json:
        body = _omit_none(units=units, assignments=assignments, reason=reason)
        return self._post_json(_build_test_path(test_id, "void"), body)

    def allocation(self, test_id: str) -> Json:
        """The arms' current probabilities, to bucket units by."""
        return self._send_request("GET", _build_test_path(test_id, "allocation"))

    def act_on_trial(self, test_id: str, action: TrialAction, *, reason: str, **body: str) -> Json:
        """`body` holds `arm` or `history`, depending on `action`."""
        return self._post_json(_build_test_path(test_id, action), {"reason": reason, **body})

    def act_on_patient(
        self, test_id: str, assignment: str, action: PatientAction, *, reason: str, **body: Any
    ) -> Json:
        """`body` holds the given `arm` or the correct `toxicity`, depending on `action`."""
        path = _build_test_path(test_id, "assignments", assignment, action)
        return self._post_json(path, {"reason": reason, **body})

    def unit(self, test_id: str, unit: str) -> Assignment:
        """Look up a unit's assignment without enrolling it."""
        path = f"{_build_test_path(test_id)}/units/{_quote_segment(unit)}"
        return self._send_request("GET", path)

    def assignments(self, test_id: str, *, only_open: bool = False) -> Iterator[Assignment]:
        """Oldest first."""
        path = _build_test_path(test_id, "assignments")
        return self._iterate_pages(path, "assignments", only_open=only_open)

    def log(self, test_id: str, *, after: int = 0) -> Iterator[Json]:
        """The entries whose `seq` is above `after`, oldest first."""
        return self._iterate_pages(_build_test_path(test_id, "log"), "entries", cursor=after)

    def export(
        self, test_id: str, file: str | PathLike[str], format: ExportFormat | None = None
    ) -> None:
        """Save the log, by default in JSON Lines if the file's name ends in .jsonl, else in CSV."""
        destination, path = Path(file), _build_test_path(test_id, "export")
        query = {"format": format or ("jsonl" if destination.suffix.lower() == ".jsonl" else "csv")}

        def download_export() -> None:
            with self._connection.open_response("GET", path, query) as response:
                save_export(response.stream(), destination, test["log_hash"])

        test = self.test(test_id)
        self._connection.call_with_retries(download_export)

    def _run_job(self, path: str, request: Body) -> Json:
        return self._send_request("POST", path, dict(request), extra_timeout=_JOB_TIMEOUT_SECONDS)

    def analyze(self, request: Body) -> Json:
        """The cheapest strategy for a search structure, and the samples needed to learn it."""
        return self._run_job("/v1/search/analyze", request)

    def simulate(self, request: Body) -> Json:
        """What a design will cost at given means."""
        return self._run_job("/v1/simulations", request)

    def create_webhook(
        self, url: str, *, test_id: str | None = None, idempotency_key: str | None = None
    ) -> Json:
        return self._post_json("/v1/webhooks", _omit_none(url=url, test=test_id), idempotency_key)

    def webhooks(self) -> Iterator[Json]:
        """Oldest first."""
        return self._iterate_pages("/v1/webhooks", "webhooks")

    def adopt_webhook(self, webhook_id: str) -> Json:
        """Become its owner, end any suspension, and resend its failed messages."""
        return self._post_json(f"/v1/webhooks/{_encode_id(webhook_id)}/adopt", None)

    def rotate_webhook_secret(self, webhook_id: str) -> Json:
        """Not retried once sent: a delayed attempt could replace the returned secret."""
        path = f"/v1/webhooks/{_encode_id(webhook_id)}/rotate-secret"
        return self._send_request("POST", path, retryable=False)

    def delete_webhook(self, webhook_id: str) -> None:
        path = f"/v1/webhooks/{_encode_id(webhook_id)}"
        self._send_request("DELETE", path, retryable=False)

    def create_key(self, name: str, role: Role, *, tests: Sequence[str] | None = None) -> NewKey:
        """Not retried once sent: the server cannot show a secret again."""
        body = _omit_none(name=name, role=role, tests=tests)
        return self._send_request("POST", "/v1/keys", body, retryable=False)

    def keys(self) -> Iterator[Key]:
        """Oldest first, revoked ones too."""
        return self._iterate_pages("/v1/keys", "keys")

    def revoke_key(self, name: str) -> Key:
        return self._post_json(f"/v1/keys/{_encode_id(name)}/revoke", None)

    def confirm_key(self, name: str) -> Key:
        """Become its owner, and end any suspension."""
        return self._post_json(f"/v1/keys/{_encode_id(name)}/confirm", None)
