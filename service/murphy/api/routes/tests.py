"""Creating and reading tests, and changing their status."""

from flask import Response, jsonify

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples
from murphy.api.routes.helpers import build_empty_response, generate_id
from murphy.api.schemas import requests, responses
from murphy.api.schemas.design import Design
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.log_sample import LogSample
from murphy.engine.commands import Action, ChangeStatus
from murphy.errors import ConflictError, IdempotencyKeyReusedError
from murphy.json_values import Json
from murphy.procedures.registry import apply_defaults

routes = Routes("Tests", "A test is a question about arms, and the evidence gathered so far.")

TEST = "/v1/tests/<test_id>"


@routes.add_operation(
    "POST",
    "/v1/tests",
    body=Nested(Design),
    examples={"full": examples.DESIGN, "smallest": examples.SMALLEST_DESIGN},
    responses=dict.fromkeys([201, 200], (responses.Test, examples.TEST)),
    errors=(409,),
)
def create_test(context: RequestContext) -> Response:
    """Create a test.

    The same id and design again returns 200, and updates the arms' labels. Another design under
    that id is a 409. Read `summary` to check that the question is the one you meant.
    """
    design = apply_defaults(context.body)
    is_id_generated = "id" not in design
    test_id = context.body.get("id", generate_id("t", context.idempotency))
    seed, caller = context.body.get("seed"), context.caller
    try:
        created = context.store.writer.create_test(
            test_id, design, seed, caller.name, may_update=not caller.is_token
        )
    except ConflictError:
        if is_id_generated:
            raise IdempotencyKeyReusedError from None
        raise
    response = jsonify(context.store.reader.get_status(test_id))
    response.status_code = 201 if created else 200
    response.headers["Location"] = f"/v1/tests/{test_id}"
    return response


@routes.add_operation(
    "GET",
    "/v1/tests",
    query=requests.TestsQuery(),
    responses={200: (responses.TestPage, {"tests": [examples.TEST_SUMMARY], "next_cursor": None})},
    role="runner",
)
def list_tests(context: RequestContext) -> Json:
    """List tests, newest first."""
    granted = context.granted_tests
    return context.store.reader.list_tests(
        **context.query, only=None if granted is None else list(granted)
    )


@routes.add_operation("GET", TEST, responses={200: (responses.Test, examples.TEST)}, role="runner")
def get_test(context: RequestContext, test_id: str) -> Json:
    """Read a test's design, evidence and decision."""
    return context.store.reader.get_status(test_id)


@routes.add_operation("DELETE", TEST, responses={204: None})
def delete_test(context: RequestContext, test_id: str) -> Response:
    """Delete a test with its outcomes and log.

    This cannot be undone. To keep the record, stop and archive the test instead.
    """
    context.store.writer.delete_test(test_id)
    # A new test with this id may be blinded, or closed to the old one's keys.
    context.store.keys.wait_for_cache_expiry()
    return build_empty_response()


@routes.add_operation(
    "GET",
    f"{TEST}/log",
    query=requests.PageQuery(),
    responses={200: (responses.LogPage, {"entries": [examples.LOG_ENTRY], "next_cursor": 2})},
    role="analyst",
)
def read_log(context: RequestContext, test_id: str) -> Json:
    """Read a test's append-only log, oldest first."""
    return context.store.reader.list_log_entries(test_id, **context.query)


@routes.add_operation(
    "GET",
    f"{TEST}/log/sample",
    role="analyst",
    responses={
        200: (
            LogSample,
            {
                "stride": 1,
                "evidence": [{"at": examples.LOG_ENTRY["at"], "observations": 1, "progress": 0.02}],
                "traffic": [{"at": examples.LOG_ENTRY["at"], "arm": "a", "count": 1}],
                "latest": [examples.LOG_ENTRY],
            },
        )
    },
)
def sample_log(context: RequestContext, test_id: str) -> Json:
    """Sample a test's evidence and traffic over time.

    For charts. It reads one entry from each of at most 1,000 equal ranges of the log, and the
    evaluations next to them, so its cost does not grow with the test.
    """
    return context.store.reader.get_log_sample(test_id)


def _add_action_route(action: Action, doc: str, example: Json) -> None:
    def change_status(context: RequestContext, test_id: str) -> Json:
        context.store.writer.submit_command(
            test_id, ChangeStatus(action=action, **context.body, **context.origin)
        )
        return context.store.reader.get_status(test_id)

    change_status.__name__, change_status.__doc__ = f"{action}_test", doc
    routes.add_operation(
        "POST",
        f"{TEST}/{action}",
        body=Nested(requests.Reason),
        body_optional=True,
        examples={"reason": {"reason": "Agreed at the weekly review"}},
        responses={200: (responses.Test, example)},
    )(change_status)


_add_action_route(
    "pause",
    "Pause a test.\n\nOutcomes and windows continue, but it neither assigns nor decides.",
    examples.TEST | {"status": "paused"},
)
_add_action_route("resume", "Resume a paused test.", examples.TEST)
_add_action_route(
    "stop",
    "Stop a test permanently.\n\nUnless the evidence is sufficient, it ends as `inconclusive`.",
    examples.STOPPED,
)
_add_action_route(
    "archive", "Take a stopped test off the default list.", examples.STOPPED | {"archived": True}
)
_add_action_route("unarchive", "Put an archived test back on the default list.", examples.STOPPED)
_add_action_route(
    "acknowledge",
    "Acknowledge a sample ratio mismatch.\n\nThis unblocks the verdict, and ends the check.",
    examples.TEST,
)
_add_action_route(
    "vouch",
    "Vouch that what went unreported says nothing about the values.\n\nCancelled and missing "
    "assignments, earlier and later, stop counting against a verdict. This cannot be undone. If "
    "`waiting_for` has `failures` at that moment, it also vouches that there were none, which ends "
    "that wait. It lifts no such wait that begins later.",
    examples.TEST | {"vouched": True},
)
