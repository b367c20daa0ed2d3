"""The app on the loopback address. Each request becomes the event that an HTTP API would send."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rowbell.stages.home import Home
from rowbell.store.anomalies import open_anomalies
from rowbell.web.app import LARGEST_BODY, Event, answer, plain
from rowbell.web.visit import Visit

# Any other name may be one that a foreign page has pointed at this machine. Any port, for the sake of tunnels.
OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1)(:[0-9]{1,5})?", re.IGNORECASE)


def event_of(method: str, target: str, headers: Mapping[str, str], body: bytes = b"") -> Event:
    path, _, query = target.partition("?")
    return {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {name.lower(): text for name, text in headers.items()},
        "requestContext": {"stage": "$default", "http": {"method": method, "path": path}},
        "body": b64encode(body).decode(),
        "isBase64Encoded": True,
    }


class Server(ThreadingHTTPServer):
    """`reopen` gives a Home that has read its configuration again. Each change is made on one."""

    def __init__(self, home: Home, port: int, reopen: Callable[[Home], Home] = lambda home: home) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.home, self.reopen = home, reopen
        self.url = f"http://127.0.0.1:{self.server_port}"
        list(open_anomalies(Visit(home).store))  # decoded now, so that the first page is as quick as the rest


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60
    error_content_type = "application/json"  # of what never reaches the app, such as an address over 64 KB
    error_message_format = '{"error": "%(explain)s"}'

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser has moved on
            super().handle()

    def serve(self) -> None:
        answered = self._answered()
        body = b64decode(answered["body"]) if answered["isBase64Encoded"] else answered["body"].encode()
        self.send_response(answered["statusCode"])
        for name, text in (answered["headers"] | {"Content-Length": str(len(body))}).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line each."""

    def _answered(self) -> Event:
        host, length = self.headers.get("Host", ""), self.headers.get("Content-Length", "0")
        if not OWN_HOST.fullmatch(host):
            return plain(403, f"Rowbell answers only at {self.server.url}.")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > LARGEST_BODY:
            return plain(413, f"A request holds at most {LARGEST_BODY:,} bytes.")
        event = event_of(self.command, self.path, dict(self.headers), self.rfile.read(int(length)))
        if self.command == "POST":
            self.server.home = self.server.reopen(self.server.home)
        return answer(event, Visit(self.server.home), f"http://{host}")
