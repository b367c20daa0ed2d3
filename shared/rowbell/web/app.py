"""Answers one event of an HTTP API. Whoever calls this has already made sure who is asking."""

import logging
import re
import traceback
from base64 import b64decode
from collections.abc import Callable
from functools import cache, partial
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl, urlencode

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic_core import to_json

import rowbell.web.views  # noqa: F401 (lists the routes)
from rowbell.errors import RowbellError, UsageError
from rowbell.stages.triage import AlreadyChanged
from rowbell.store.anomalies import UnknownAnomaly
from rowbell.store.backend import Conflict
from rowbell.store.jobs import UnknownJob
from rowbell.web import static
from rowbell.web.inputs import from_json, from_pairs
from rowbell.web.openapi import description
from rowbell.web.pages import page
from rowbell.web.routes import ROUTES, Download, Route
from rowbell.web.visit import Refused, Visit

Event = dict[str, Any]
JSON, HTML = "application/json", "text/html; charset=utf-8"
LARGEST_BODY = 1_000_000
OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")  # to a browser, two slashes start another host
STATUSES = {UnknownAnomaly: 404, UnknownJob: 404, AlreadyChanged: 409, UsageError: 400, RowbellError: 503}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # under no-referrer, a form's Origin would be "null"
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_turn = Lock()  # the resolver keeps the current event in its class


def answer(event: Event, visit: Visit, origin: str) -> Event:
    """`origin` is the app's own, such as https://host."""
    with _turn:
        resolver().context.update(visit=visit, origin=origin)
        answered = resolver().resolve(event, LambdaContext())
    return answered | {"headers": HEADERS | answered["headers"]}


def plain(status: int, text: str, **headers: str) -> Event:
    """An answer that shows nothing of the app."""
    headers = HEADERS | {"Content-Type": "text/plain; charset=utf-8"} | headers
    return {"statusCode": status, "headers": headers, "body": text, "isBase64Encoded": False}


def is_api(path: str) -> bool:
    return path == "/api" or path.startswith("/api/")


def own_path(text: str) -> str:
    return text if OWN_PATH.fullmatch(text) else "/"


@cache
def resolver() -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver()
    for route in ROUTES:
        app.route(route.path, route.method, compress=True)(_handler(partial(_for_browser, route)))
        app.route(route.api_path, route.method, compress=True)(_handler(partial(_for_program, route)))
    app.get("/api/openapi.json")(lambda: Response(200, JSON, description()))
    app.get("/static/<name>", compress=True)(_static)
    app.not_found(lambda error: _failure(Refused(404, "There is nothing at this address.")))
    app.exception_handler(Exception)(_failure)
    return app


def _handler(serve: Callable[[Visit, dict[str, str]], Response[Any]]) -> Callable[..., Response[Any]]:
    def handle(**parts: str) -> Response[Any]:
        event, context = resolver().current_event, resolver().context
        # A browser names the origin of every post, so a form that names none is not one of ours either.
        unnamed = None if event.http_method == "POST" and not is_api(event.path) else context["origin"]
        if event.headers.get("origin", unnamed) != context["origin"]:
            raise Refused(403, "This request came from another site, so it was refused.")
        if event.http_method == "POST":
            context["visit"].require_actor()
        return serve(context["visit"], parts)

    return handle


def _for_program(route: Route, visit: Visit, parts: dict[str, str]) -> Response[Any]:
    event = resolver().current_event
    if route.method == "GET":
        given = from_pairs(route.takes, parse_qsl(event.raw_query_string))
    elif event.headers.get("content-type", "").lower().startswith(JSON):
        given = from_json(route.takes, _body())
    else:
        raise Refused(415, f"Send the body as {JSON}.")
    result = route.function(visit, given, **parts)
    return (
        _download(result) if route.gives is Download else Response(200, JSON, route.adapter.dump_json(result).decode())
    )


def _for_browser(route: Route, visit: Visit, parts: dict[str, str]) -> Response[Any]:
    event = resolver().current_event
    pairs = parse_qsl(event.raw_query_string if route.method == "GET" else _body())
    back, done = own_path(dict(pairs).get("back", "/")), dict(pairs).get("done")
    pairs = [(name, text) for name, text in pairs if name not in ("back", "done")]
    resolver().context["back"] = back
    given = from_pairs(route.takes, pairs)
    result = route.function(visit, given, **parts)
    if route.method == "POST":
        said = f"{back}{'&' if '?' in back else '?'}{urlencode({'done': route.path[1:]})}"
        return Response(303, HTML, "", {"Location": route.then(result) if route.then else said})
    if route.gives is Download:
        return _download(result)
    return Response(200, HTML, page(route.template, visit, event.path, pairs, it=result, given=given, done=done))


def _body() -> str:
    event = resolver().current_event
    if len(body := event.body or "") > LARGEST_BODY:
        raise Refused(413, f"A request holds at most {LARGEST_BODY:,} bytes.")
    return b64decode(body).decode(errors="replace") if event.is_base64_encoded else body


def _download(file: Download) -> Response[Any]:
    return Response(200, file.content_type, file.text, {"Content-Disposition": f'attachment; filename="{file.name}"'})


def _static(name: str) -> Response[Any]:
    if name not in static.FILES:
        raise Refused(404, "There is no such file.")
    return Response(200, static.FILES[name].content_type, static.text(name), {"Cache-Control": static.CACHING})


def _failure(error: Exception) -> Response[Any]:
    if isinstance(error, Conflict):
        error = Refused(409, "Others kept changing the same thing. Look at it again.")
    elif not isinstance(error, RowbellError):  # its text may quote a cell or a password
        trace = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("rowbell").error("%s\n%s", type(error).__name__, trace)
        error = Refused(500, "Rowbell met a fault of its own. Its log says where.")
    status = getattr(error, "status", None) or next(code for kind, code in STATUSES.items() if isinstance(error, kind))
    event, context = resolver().current_event, resolver().context
    if is_api(event.path):
        return Response(status, JSON, to_json({"error": str(error)}).decode())
    facts = {"status": status, "message": str(error), "back": context.get("back", "/")}
    return Response(status, HTML, page("error.html", context["visit"], event.path, [], **facts))
