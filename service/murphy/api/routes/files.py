"""Outcomes from spreadsheets, and the log as a file."""

from flask import Response, request

from murphy.api.files.export import HEADER, stream_csv, stream_json_lines
from murphy.api.files.queries import ExportQuery, UploadQuery
from murphy.api.files.upload import import_csv
from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples, loop
from murphy.api.routes.tests import TEST
from murphy.json_values import Json, encode_json
from murphy.store.export import Export

routes = Routes("Files", "The log as a file. To upload CSV, see the route for outcomes.")

_CSV, _JSON_LINES = "text/csv", "application/jsonl"


@loop.routes.add_upload(
    loop.report_outcomes, _CSV, UploadQuery(), "arm,count,sum,mode\na,1000,37,increment\n"
)
def upload_outcomes(context: RequestContext, test_id: str) -> Json:
    """A CSV file has the same fields as its columns, and is applied atomically."""
    return import_csv(context, test_id, request.mimetype_params.get("charset", "utf-8"))


@routes.add_operation(
    "GET",
    f"{TEST}/export",
    role="analyst",
    query=ExportQuery(),
    responses={200: None},
    downloads={_CSV: f"{','.join(HEADER)}\n", _JSON_LINES: f"{encode_json(examples.LOG_ENTRY)}\n"},
)
def export_log(context: RequestContext, test_id: str) -> Response:
    """Download a test's log, as of the time of the request.

    In JSON Lines, the first line holds the design, the rule version and, for an admin, the seed.
    """
    export, extension = Export(context.store, test_id), context.query["format"]
    if extension == "csv":
        response = Response(stream_csv(export), mimetype=_CSV)
    else:
        with_seed = context.caller.role == "admin"
        response = Response(stream_json_lines(export, with_seed), mimetype=_JSON_LINES)
    response.headers.set("Content-Disposition", "attachment", filename=f"{test_id}.{extension}")
    response.cache_control.no_store = True
    return response
