"""The dashboard: static pages that call the JSON API with the user's key."""

from importlib.metadata import distribution

from flask import Blueprint, Flask, Response, redirect, send_file

# Plotly writes its own style elements. No script runs but these files.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

_blueprint = Blueprint("dashboard", __name__, "static", static_url_path="", url_prefix="/ui")


# Endpoint names are the `operation` label in logs and metrics, so they must not change.
@_blueprint.get("/", endpoint="_index")
def _serve_index() -> Response:
    return _blueprint.send_static_file("index.html")


@_blueprint.get("/plotly.min.js", endpoint="_plotly")
def _serve_plotly() -> Response:
    return send_file(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


@_blueprint.after_request
def _add_security_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


def register_dashboard(app: Flask) -> Flask:
    app.register_blueprint(_blueprint)
    app.add_url_rule("/", "home", lambda: redirect("/ui/"))
    return app
