import json
import socket
import threading
import zlib
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from rowbell.stages import deliver
from tests.notify.world import KEY, anomaly

HOSTILE = "<!channel> <@U1> [pay](https://evil.example) *x* {{DATE(2020-01-01T00:00:00Z)}}\nBcc: x\x1b[2J"
CHAT = ["slack", "teams", "pagerduty"]


def route(receiver, channel):
    url = f"{receiver.url}/{channel}"
    return {"pagerduty": KEY, "endpoint": url} if channel == "pagerduty" else {channel: url}


def texts(body):
    if isinstance(body, dict | list):
        return [text for part in (body.values() if isinstance(body, dict) else body) for text in texts(part)]
    return [body] if isinstance(body, str) else []


@pytest.mark.parametrize("channel", CHAT)
@pytest.mark.parametrize("app", [None, "https://rowbell.example.com/"])
def test_a_notice_says_what_broke_its_value_its_band_since_when_and_where_to_look(world, receiver, channel, app):
    world.configure(notify=[route(receiver, channel)], app_url=app, timezone="Europe/Berlin")
    broken = anomaly(group={"region": "EU"}, runbook="https://wiki.example.com/orders", explanation="app = ios, 92%")
    assert world.sending().tell(world.open(broken)) == []
    said = "\n".join(texts(receiver.bodies()))
    for part in ("public.orders, row count (region = EU)", "65; expected 96 to 180", "2026-10-04 08:00 CEST"):
        assert part in said
    assert broken.runbook in said and broken.explanation in said
    assert (f"{app}anomalies/a1" if app else "rowbell anomalies show a1") in said


@pytest.mark.parametrize("channel", [*CHAT, "webhook"])
@pytest.mark.parametrize("letter", ["x", "&", "\U0001f600", "\x00"])
def test_the_longest_texts_in_the_largest_batch_fit_the_service(world, receiver, channel, letter):
    world.configure(notify=[route(receiver, channel)], app_url="https://rowbell.example.com")
    long = letter * 5000
    fields = dict.fromkeys(("table", "check", "source", "remarks", "explanation", "assignee"), long)
    many = [anomaly(f"a{n}", group={"k": long}, runbook=f"https://x.example/{long[:80]}", **fields) for n in range(55)]
    assert world.sending().tell(world.open(*many, note=long)) == []
    assert len(receiver.taken) == (55 if channel == "pagerduty" else 1)
    if channel in ("slack", "teams"):
        assert any(text.startswith("And ") and "more" in text for text in texts(receiver.bodies()))


@pytest.mark.parametrize(
    ("channel", "size", "requests"), [("slack", 14, 11), ("teams", 14, 11), ("pagerduty", 130, 130)]
)
def test_a_burst_keeps_to_the_services_rate(world, receiver, channel, size, requests):
    world.configure(notify=[route(receiver, channel)])
    for n in range(size):
        world.open(anomaly(f"a{n}"))
    assert world.sending().sweep(now=True) == []
    assert len(receiver.taken) == requests


def test_a_group_key_stays_text_in_slack(world, receiver):
    world.configure(notify=[route(receiver, "slack")])
    world.sending().tell(
        world.open(anomaly(group={"k": HOSTILE}, remarks=HOSTILE, runbook="https://x.example/a|b><!here>"))
    )
    [body] = receiver.bodies()
    *plain, links = body["blocks"]
    assert body["mrkdwn"] is False and {block["text"]["type"] for block in plain} == {"plain_text"}
    assert links["elements"][0]["text"] == "<https://x.example/a%7Cb%3E%3C!here%3E|Runbook>"
    said = "".join(texts([body["text"], plain]))
    assert "&lt;!channel&gt;" in said and "\\nBcc" in said and not {"<", "\x1b"} & set(said)


def test_a_group_key_stays_text_in_teams(world, receiver):
    world.configure(notify=[route(receiver, "teams")])
    world.sending().tell(world.open(anomaly(group={"k": HOSTILE}, runbook="javascript:alert(1)")))
    blocks = receiver.bodies()[0]["attachments"][0]["content"]["body"]
    assert {(block["type"], run["type"]) for block in blocks for run in block["inlines"]} == {
        ("RichTextBlock", "TextRun")
    }
    said = "".join(texts(blocks))
    assert "[pay](https://evil.example)" in said and "\n" not in said and "{{" not in said


def test_pagerduty_follows_the_anomaly(world, receiver):
    world.configure(notify=[route(receiver, "pagerduty")])
    world.open(anomaly(group={"k": HOSTILE}))
    world.change("a1", status="in_progress")
    world.change("a1", "assigned", assignee="bo")
    world.change("a1", "recovered", recovered=True)
    world.change("a1", "opened", recovered=False)
    world.change("a1", status="void")
    world.sending().sweep(now=True)
    bodies = receiver.bodies()
    assert [body["event_action"] for body in bodies] == ["trigger", "acknowledge", "resolve", "trigger", "resolve"]
    assert len({body["dedup_key"] for body in bodies}) == 1 and bodies[0]["payload"]["summary"].isprintable()


def test_a_failure_that_later_data_has_passed_already_still_pages(world, receiver):
    world.configure(notify=[route(receiver, "pagerduty")])
    world.sending().tell(world.open(anomaly(recovered=True)))
    assert [body["event_action"] for body in receiver.bodies()] == ["trigger", "resolve"]


@pytest.mark.parametrize("secret", ["whsec_" + b64encode(b"k" * 25).decode(), "k" * 25])
def test_the_reference_library_verifies_a_signed_webhook(world, receiver, secret):
    world.now = datetime.now(UTC)
    world.secrets["hook"] = json.dumps({"url": f"{receiver.url}/webhook", "key": secret})
    world.configure(notify=[{"webhook": "${secret:hook#url}", "secret": "${secret:hook#key}"}])
    world.sending().tell(world.open(anomaly(group={"k": HOSTILE})))
    [post] = receiver.taken
    verifier = Webhook(b64encode(b"k" * 25).decode())
    body = verifier.verify(post["raw"], post["headers"])
    assert (body["total"], body["events"][0]["kind"]) == (1, "opened")
    assert body["events"][0]["anomaly"]["group"] == {"k": HOSTILE}
    with pytest.raises(WebhookVerificationError):
        verifier.verify(post["raw"].replace(b"65", b"66"), post["headers"])


def test_a_login_in_the_url_is_sent_as_basic_authentication(world, receiver):
    world.configure(notify=[{"webhook": receiver.url.replace("//", "//ana:p%40ss@") + "/webhook"}])
    world.sending().tell(world.open(anomaly()))
    assert receiver.taken[0]["headers"]["Authorization"] == "Basic " + b64encode(b"ana:p@ss").decode()


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_is_not_followed(world, receiver, status):
    world.configure(notify=[route(receiver, "webhook")])
    receiver.answers["/webhook"] = [(status, {"Location": f"{receiver.url}/webhook/elsewhere"})]
    [problem] = world.sending().tell(world.open(anomaly()))
    assert "redirect" in problem and receiver.calls == ["/webhook"]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_429_is_left_alone_for_as_long_as_it_asks(world, receiver, as_date):
    world.configure(notify=[route(receiver, "slack")])
    wait = format_datetime(world.now + timedelta(seconds=300), usegmt=True) if as_date else "300"
    receiver.answers["/slack"] = [(429, {"Retry-After": wait})]
    world.sending().tell(world.open(anomaly()))
    for seconds, calls in [(299, 1), (1, 2)]:
        world.wait(seconds)
        world.sending().sweep()
        assert len(receiver.calls) == calls


def test_a_short_retry_after_is_sat_out(world, receiver):
    world.configure(notify=[route(receiver, "slack")])
    receiver.answers["/slack"] = [(429, {"Retry-After": "2"})]
    start = world.now
    assert world.sending().tell(world.open(anomaly())) == []
    assert receiver.taken[0]["time"] - start == timedelta(seconds=2)


def test_destinations_are_served_side_by_side(world, receiver):
    world.configure(notify=[{"webhook": f"{receiver.url}/webhook/{n}"} for n in range(3)])
    together = threading.Barrier(3, timeout=8)
    receiver.answers = {f"/webhook/{n}": [together.wait] for n in range(3)}
    assert world.threaded().tell(world.open(anomaly())) == []
    assert len(receiver.taken) == 3


def test_a_destination_that_never_answers_is_given_up_for_now(world, monkeypatch):
    monkeypatch.setattr(deliver, "SLOWEST_SEND", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        world.configure(notify=[{"webhook": f"http://127.0.0.1:{silent.getsockname()[1]}/"}])
        [problem] = world.threaded().tell(world.open(anomaly()))
    assert "did not answer in time" in problem and "1 notice will be sent later" in problem


def test_no_problem_log_line_or_stored_item_holds_a_credential(world, receiver, caplog):
    caplog.set_level("DEBUG")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{closed.getsockname()[1]}"
        world.secrets["odd"] = "hunter2 is no URL"
        world.configure(
            notify=[
                {"slack": f"http://{dead}/hunter2"},
                {"webhook": f"{receiver.url}/webhook/hunter2", "secret": "hunter2"},
                {"teams": "${secret:odd}"},
                {"teams": "${secret:odd#key}"},
                {"pagerduty": "hunter2", "endpoint": f"http://{dead}/"},
                {"email": "ana@example.com"},
            ],
            mail={"from": "rowbell@example.com", "smtp": f"smtp://ana:hunter2@{dead}"},
        )
        receiver.answers["/webhook/hunter2"] = [(404, {})]
        problems = world.threaded().tell(world.open(anomaly()))
    rows = world.store.backend._db.execute("SELECT key, data FROM items").fetchall()
    stored = [key + zlib.decompress(data[2:]).decode() for key, data in rows]
    assert len(problems) == 6 and "hunter2" not in "".join([*problems, *stored, caplog.text])
