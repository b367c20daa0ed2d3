"""Loopback stand-ins for the services. Each refuses what its service's documentation says it refuses."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def slack(raw, body):
    assert body["text"] and len(body["text"]) <= 40_000
    assert 1 <= len(body["blocks"]) <= 50
    assert len(json.dumps(body["blocks"], ensure_ascii=False)) <= 13_000
    for block in body["blocks"]:
        texts = block["elements"] if block["type"] == "context" else [block["text"]]
        assert 1 <= len(texts) <= 10
        assert block["type"] != "header" or texts[0]["type"] == "plain_text"
        for text in texts:
            assert 1 <= utf16_length(text["text"]) <= {"header": 150, "section": 3000, "context": 3000}[block["type"]]
    return 200


def teams(raw, body):
    assert len(raw) <= 28_000 and body["type"] == "message"
    [attachment] = body["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    assert card["type"] == "AdaptiveCard" and card["version"] <= "1.5" and card["body"]
    return 202


def pagerduty(raw, body):
    assert len(raw) <= 512_000 and len(body["routing_key"]) == 32 and 1 <= len(body["dedup_key"]) <= 255
    assert body["event_action"] in ("trigger", "acknowledge", "resolve")
    if body["event_action"] == "trigger":
        payload = body["payload"]
        assert 1 <= len(payload["summary"]) <= 1024 and payload["source"]
        assert payload["severity"] in ("critical", "error", "warning", "info")
        assert all(link["href"].startswith("http") for link in body["links"])
    return 202


def webhook(raw, body):
    assert body["id"] and 1 <= len(body["events"]) <= min(50, body["total"])
    return 200


SERVICES = {"slack": slack, "teams": teams, "pagerduty": pagerduty, "webhook": webhook}
RATES = {"slack": (1, 1), "teams": (4, 1), "pagerduty": (120, 60)}


class Receiver:
    """Serves /SERVICE/ANYTHING. `answers[path]` plans its next calls: (status, headers), or a function to run."""

    def __init__(self, clock):
        self.taken, self.calls, self.faults, self.answers, self._clock = [], [], [], {}, clock
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = receiver.answer(self.path, raw, dict(self.headers))
                self.send_response(status)
                for name, value in {"Content-Length": "0", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()

            def do_GET(self):
                receiver.faults.append("a GET")
                self.send_error(405)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.005,), daemon=True).start()

    def answer(self, path, raw, headers):
        service, now = path.split("/")[1], self._clock()
        self.calls.append(path)
        if planned := self.answers.get(path):
            if not callable(answer := planned.pop(0)):
                return answer
            answer()
        most, seconds = RATES.get(service, (10**9, 1))
        if sum(one["path"] == path and now - one["time"] < timedelta(seconds=seconds) for one in self.taken) >= most:
            self.faults.append(f"{service}: too fast")
            return 429, {}
        try:
            assert headers["Content-Type"] == "application/json"
            status = SERVICES[service](raw, json.loads(raw))
        except (AssertionError, KeyError, ValueError) as error:
            self.faults.append(f"{service}: {error!r}")
            return 400, {}
        self.taken.append({"path": path, "time": now, "raw": raw, "headers": headers, "body": json.loads(raw)})
        return status, {}

    def bodies(self, prefix=""):
        return [one["body"] for one in self.taken if one["path"].startswith(prefix)]
