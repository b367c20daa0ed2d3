"""The api function of the real template under moto, held to its role."""

import json
import subprocess
import sys
from base64 import b64encode
from urllib.parse import urlencode

import pytest

from rowbell.aws.clients import client
from rowbell.web.routes import ROUTES
from rowbell.web.server import event_of
from rowbell.web.signin import SESSION
from tests.aws.cloud import ROOT, Cloud, functions, resources
from tests.web.issuer import CLIENT, new_key, running
from tests.web.site import Answer

SAMPLE = json.loads((ROOT / "events/api.json").read_text())
ORIGIN = f"https://{SAMPLE['requestContext']['domainName']}"
FILE = """\
people: {ana: {email: ana@example.com}}
sources: {lake: {files: {orders: "s3://lake/orders.csv"}}}
tables:
  - source: lake
    table: orders
    time: day
    schedule: none
    checks: [{metric: row_count, expect: {min: 5}}, {metric: row_count, bucket: day}]
"""


class Deployed:
    def __init__(self, cloud, issuer):
        self.cloud, self.issuer, self.calls = cloud, issuer, []

    def ask(self, method, target, body="", token=None, iam=False, cookies=(), **headers):
        event = event_of(
            method, target, {"origin": ORIGIN, "content-type": "application/json"} | headers, body.encode()
        )
        event["requestContext"] |= {
            key: SAMPLE["requestContext"][key] for key in ("domainName", "authorizer")[: 1 + iam]
        }
        event["cookies"] = [*cookies, *([f"{SESSION}={token}"] if token else [])]
        self.calls.clear()
        answer = self.cloud.invoke("Api", event)
        return Answer(answer["statusCode"], answer["headers"] | {"cookies": answer.get("cookies")}, answer["body"])

    def submit(self, path, token=None, **form):
        return self.ask("POST", path, urlencode(form), token or self.issuer.token())

    def anomaly(self):
        return self.ask("GET", "/api/anomalies?all=true", iam=True).json["anomalies"][0]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    path = tmp_path_factory.mktemp("stack") / "rowbell.yaml"
    path.write_text(FILE)
    with running() as issuer:
        cloud = Cloud(Buckets="lake", OidcIssuer=issuer.url, OidcClientId=CLIENT, OidcClientSecret="oidc")
        app = Deployed(cloud, issuer)
        cloud.hook("before-parameter-build", lambda model, **_: app.calls.append(model.name))
        with cloud:
            client("secretsmanager").create_secret(Name="oidc", SecretString="s3cr3t")
            client("s3").create_bucket(Bucket="lake")
            client("s3").put_object(Bucket="lake", Key="orders.csv", Body=b"id,day\n1,2026-02-27\n2,2026-02-28\n")
            assert cloud.cli("apply", "-c", path).exit_code == 0
            assert app.submit("/scan", tables="lake.orders").status == 303
            cloud.pump()
            yield app


@pytest.fixture(autouse=True)
def within_its_role(app):
    yield
    assert not app.cloud.denied


def test_no_route_of_the_template_is_open(app):
    gateway = {it["RouteKey"]: it["AuthorizationType"] for it in resources("AWS::ApiGatewayV2::Route").values()}
    assert gateway == {"ANY /api/{proxy+}": "AWS_IAM", "$default": "NONE"}
    events = {event["Type"] for it in functions().values() for event in it.get("Events", {}).values()}
    assert events <= {"SQS", "Schedule"} and not any("FunctionUrlConfig" in it for it in functions().values())
    paths = [(route.method, path) for route in ROUTES for path in (route.path, route.api_path)]
    others = ["/api/openapi.json", "/static/app.js", "/auth/callback", "//api/anomalies", "/%61pi/anomalies", "/x"]
    for method, path in [*paths, *(("GET", path) for path in others)]:
        assert app.ask(method, path).status in (302, 401) and app.calls == [], path


def test_nobody_can_sign_themselves_up():
    assert resources("AWS::Cognito::UserPool")["UserPool"]["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"]
    assert resources("AWS::Cognito::UserPoolClient")["UserPoolClient"]["AllowedOAuthFlows"] == ["code"]


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda issuer: None, id="missing"),
        pytest.param(lambda issuer: "a.b.c", id="garbled"),
        pytest.param(lambda issuer: issuer.token(exp=1_000_000_000), id="expired"),
        pytest.param(lambda issuer: issuer.token(exp=None), id="everlasting"),
        pytest.param(lambda issuer: issuer.token(new_key()), id="wrongly signed"),
        pytest.param(lambda issuer: issuer.token(algorithm="none"), id="unsigned"),
        pytest.param(lambda issuer: issuer.token("k" * 32, "HS256"), id="symmetric"),
        pytest.param(lambda issuer: issuer.token(aud="another"), id="another audience"),
        pytest.param(lambda issuer: issuer.token(aud=None), id="no audience"),
        pytest.param(lambda issuer: issuer.token(iss="https://example.com"), id="another issuer"),
    ],
)
def test_a_bad_token_is_refused_before_anything_is_read(app, make):
    token = make(app.issuer)
    assert app.ask("GET", "/", token=token).headers["Location"].startswith(f"{app.issuer.url}/in?") and not app.calls
    assert app.ask("POST", "/scan", token=token).status == 401 and not app.calls


def test_a_session_does_not_open_the_api_nor_a_signature_the_pages(app):
    assert app.ask("GET", "/api/anomalies", token=app.issuer.token()).status == 401
    assert app.ask("GET", "/anomalies", iam=True).status == 302


def test_a_notices_link_leads_through_sign_in_to_its_anomaly(app):
    link = f"/anomalies/{app.anomaly()['id']}?points=180"
    sent = app.ask("GET", link).headers
    attempt = [sent["cookies"][0].partition(";")[0]]
    back = app.ask("GET", f"/auth/callback?{app.issuer.approve(sent['Location'])}", cookies=attempt).headers
    session, *flags = back["cookies"][0].split("; ")
    assert back["Location"] == link and {"Secure", "HttpOnly", "SameSite=Lax"} <= set(flags)
    assert app.issuer.logins[-1] == f"Basic {b64encode(f'{CLIENT}:s3cr3t'.encode()).decode()}"
    assert app.ask("GET", link, cookies=[session]).page.select_one(".who").text == "ana"
    assert "Max-Age=0" in app.ask("POST", "/auth/signout", cookies=[session]).headers["cookies"][0]


def test_a_sign_in_that_began_elsewhere_gives_no_session(app):
    sent = app.ask("GET", "/").headers
    attempt = [sent["cookies"][0].partition(";")[0]]
    for cookies, changes in (((), {}), (attempt, {"nonce": "other"}), (attempt, {"code_challenge": "other"})):
        answer = app.ask("GET", f"/auth/callback?{app.issuer.approve(sent['Location'], **changes)}", cookies=cookies)
        assert answer.status >= 400 and not answer.headers["cookies"]


@pytest.mark.parametrize("claims", [{"email": "eve@example.com"}, {"email_verified": False}])
def test_those_who_are_not_among_people_may_only_look(app, claims):
    token, anomaly = app.issuer.token(**claims), app.anomaly()
    assert not app.ask("GET", f"/anomalies/{anomaly['id']}", token=token).page.select("main form")
    assert app.submit("/triage", token, anomalies=anomaly["id"], status="void").status == 403


def test_each_action_works_and_the_timeline_and_the_notice_name_who_acted(app):
    id = app.anomaly()["id"]
    for path, form in (
        ("/mute", {"targets": id, "length": "1h"}),
        ("/unmute", {"targets": id}),
        ("/triage", {"anomalies": id, "status": "void"}),
        ("/backfill", {"since": "2026-02-26"}),
    ):
        assert app.submit(path, **form).status == 303
        app.cloud.pump()
    assert app.ask("POST", "/api/triage", json.dumps({"anomalies": [id], "status": "new"}), iam=True).status == 200
    timeline = app.ask("GET", f"/api/anomalies/{id}", iam=True).json["timeline"]
    assert [(it["by"], it["what"]) for it in timeline[1:]] == [("ana", "set to void"), ("ana", "set to new")]
    assert "status_changed" in str(app.cloud.notices()) and not app.cloud.failures()


def test_no_page_scans_a_table(app):
    anomaly = app.anomaly()
    found = app.ask("GET", f"/api/anomalies/{anomaly['id']}", iam=True).json
    for route in (route for route in ROUTES if route.method == "GET"):
        path = route.path.replace("<key>", found["table_key"]).replace("<check_id>", found["check"]["id"])
        path = path.replace("<id>", anomaly["job_id" if "jobs" in path else "id"])
        assert app.ask("GET", path, token=app.issuer.token()).status == 200
        assert {"Query"} <= set(app.calls) <= {"Query", "GetItem"}


def test_notices_are_given_the_apps_address(app):
    assert app.cloud.functions["Notifier"].environment["ROWBELL_APP_URL"] == app.cloud.stack.resources.names["app_url"]


def test_the_function_loads_no_engine():
    program = "import sys, functions.api.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"duckdb", "psycopg", "sqlglot"} & set(loaded.stdout.split())
