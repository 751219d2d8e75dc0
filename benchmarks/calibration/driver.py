"""One test, served by the API's schemas and views and the engine, without HTTP or a database."""

import io
from collections import Counter
from collections.abc import Iterable
from types import SimpleNamespace

import marshmallow

from murphy.api.files.upload import import_csv
from murphy.api.operation import RequestContext
from murphy.api.problems import convert_schema_error
from murphy.api.routes import corrections, files, loop, tests
from murphy.audit.repository import MemoryRepository
from murphy.engine.apply import apply_commands
from murphy.engine.commands import ClaimReview, Command, FinishReview, Note, ReportAndAssign
from murphy.engine.definition import Definition
from murphy.engine.policies.allocation import describe_allocation
from murphy.engine.policies.review import ReviewState
from murphy.engine.repository import Entry
from murphy.engine.state import LiveTest
from murphy.engine.status import build_status
from murphy.errors import RequestError
from murphy.json_values import Json, format_timestamp
from murphy.procedures.registry import apply_defaults

START_TIME = 1_800_000_000.0
DAY_SECONDS = 86_400

_CALLER = SimpleNamespace(name="admin", role="admin", is_blinded=False)
_OPERATIONS = {
    operation.path.removeprefix(f"{tests.TEST}/"): operation
    for module in (corrections, files, loop, tests)
    for operation in module.routes.operations
    if operation.method == "POST"
}


def _deserialize_body(route: str, body: object) -> Json:
    try:
        return _OPERATIONS[route].body.deserialize(body)
    except marshmallow.ValidationError as error:
        raise convert_schema_error(error) from None


class MemoryStore:
    """The methods of the store's reader and writer that the views call, for a single test."""

    def __init__(self, definition: Definition) -> None:
        self.reader = self.writer = self
        self.now = START_TIME
        self.test = LiveTest.create_empty(definition, self.now)
        self.repository = MemoryRepository()

    def submit_command(self, test_id: str, command: Command, is_last: bool = True) -> Json:
        (result,), changes = apply_commands(
            self.test, self.repository, [command], self.now, is_last
        )
        self.repository.save_changes(changes)
        if isinstance(result, RequestError):
            raise result
        return result

    def submit_chunks(self, test_id: str, chunks: Iterable[ReportAndAssign]) -> Json:
        """A rejected chunk does not roll back earlier chunks, so a rejection must end the run."""
        counts = Counter(accepted=0, duplicates=0, late=0)
        for chunk in chunks:
            response = self.submit_command(test_id, chunk, is_last=False)
            counts.update({name: response[name] for name in counts})
        return self.submit_command(test_id, ReportAndAssign()) | counts

    def get_status(self, test_id: str) -> Json:
        status = build_status(self.test, self.test.definition.document)
        return {"id": test_id, **status, "created_at": format_timestamp(START_TIME)}


class Driver:
    """A rejected request raises `RequestError`. The rule version is pinned: nothing upgrades it."""

    def __init__(self, design: Json, rule_version: int | None = None, token: str = "00000000"):
        """`design` is the body of `POST /v1/tests`, and must have a `seed`."""
        body = _deserialize_body("/v1/tests", design)
        definition = Definition(apply_defaults(body), str(body["seed"]), token, rule_version)
        self._id = body.get("id", "calibration")
        self._store = MemoryStore(definition)
        created = {"design": definition.document, "rule_version": definition.version}
        self._store.submit_command(self._id, Note(by=_CALLER.name, kind="created", data=created))
        self.run_due_review()

    @property
    def now(self) -> float:
        return self._store.now

    @property
    def decision(self) -> Json | None:
        return self._store.test.state.decision

    @property
    def last_entries(self) -> list[Entry]:
        """The log entries of the newest transaction."""
        return self._store.repository.appended

    def _build_context(self, body: object, query: Json) -> RequestContext:
        return RequestContext(SimpleNamespace(store=self._store), _CALLER, body, query, None)

    def post_json(self, route: str, body: object) -> Json:
        """`route` is relative to the test's path, such as "outcomes"."""
        context = self._build_context(_deserialize_body(route, body), {})
        return _OPERATIONS[route].view(context, test_id=self._id)

    def upload_csv(self, text: str, **parameters: str) -> Json:
        query = _OPERATIONS["outcomes"].uploads["text/csv"].query.load(parameters)
        return import_csv(self._build_context(io.BytesIO(text.encode()), query), self._id, "utf-8")

    def get_status(self) -> Json:
        return self._store.get_status(self._id)

    def get_allocation(self) -> Json:
        return describe_allocation(self._store.test)

    def advance_clock(self, seconds: float) -> None:
        """Process each deadline on time, as a running service does. A delay would be an outage."""
        store, end_time = self._store, self.now + seconds
        while (due_at := store.test.state.due_at) is not None and due_at < end_time:
            store.now = max(store.now, due_at) + 0.001
            store.submit_command(self._id, Command())
        store.now = max(store.now, end_time)

    def run_due_review(self) -> None:
        """Run a `best_strategy` review synchronously, if one is due."""
        review = self._store.test.state.parts.get(ReviewState)
        if review is None or review.due_at is None:
            return
        if claim := self._store.submit_command(self._id, ClaimReview()):
            finish = FinishReview(token=claim["token"], lease=claim["lease"], result=claim["job"]())
            self._store.submit_command(self._id, finish)
