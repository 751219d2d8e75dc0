"""The Flask application."""

from collections.abc import Iterable
from functools import partial

from flask import Flask, Response
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug.routing import PathConverter

from murphy.api.openapi import build_openapi_document, render_openapi_yaml
from murphy.api.operation import Routes, Services
from murphy.api.problems import register_error_handlers
from murphy.api.routes import GROUPS


class _AnyPathConverter(PathConverter):
    """Also matches a leading slash, which a unit's id may have."""

    regex = ".+"
    part_isolating = False


def _serve_openapi_yaml() -> Response:
    return Response(render_openapi_yaml(), mimetype="application/yaml")


def create_app(services: Services, groups: Iterable[Routes] = GROUPS) -> Flask:
    app = Flask("murphy", static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.merge_slashes = False
    app.url_map.converters["path"] = _AnyPathConverter
    register_error_handlers(app, lambda: services.store.check_readiness())
    for group in groups:
        for operation in group.operations:
            handler = partial(operation.handle_request, services)
            app.add_url_rule(operation.path, operation.name, handler, methods=[operation.method])
    app.add_url_rule("/openapi.json", "openapi_json", build_openapi_document)
    app.add_url_rule("/openapi.yaml", "openapi_yaml", _serve_openapi_yaml)
    # The base layout has no validator badge, which would load from the internet.
    config = {"app_name": "Murphy API", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", config=config))
    return app
