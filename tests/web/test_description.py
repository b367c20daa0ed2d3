"""Schemathesis, with the description that the app serves."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from rowbell.stages.local import Folder
from rowbell.web.openapi import PART
from rowbell.web.routes import ROUTES
from tests.web.site import served

CHECKS = [not_a_server_error, response_schema_conformance, content_type_conformance]


@pytest.fixture(scope="module")
def site(project, tmp_path_factory):
    with served(tmp_path_factory.mktemp("fuzzed"), project) as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Folder, "start", lambda *_: None)  # scans would run on behind the other tests
        yield site


@pytest.fixture(scope="module")
def schema(site):
    return schemathesis.openapi.from_url(f"{site.url}/api/openapi.json")


@pytest.fixture(scope="module")
def real(site):
    """Made-up ids would never get past the 404."""
    found = site.get(f"/api/anomalies/{site.anomaly()['id']}").json
    anomaly, table = found["anomaly"], {"key": found["table_key"], "check_id": found["check"]["id"]}
    return {"anomalies": {"id": anomaly["id"]}, "jobs": {"id": anomaly["job_id"]}, "tables": table}


def test_the_description_is_valid_openapi(schema):
    schema.validate()
    assert len(schema) == len(ROUTES)


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.api_path)
def test_no_request_gets_a_500_or_an_answer_of_another_shape(schema, real, route):
    operation = schema[PART.sub(r"{\1}", route.api_path)][route.method]
    parts = {name: real[route.path.split("/")[1]][name] for name in PART.findall(route.path)}
    right, wrong = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)
    operation.Case(path_parameters=parts).call_and_validate(checks=CHECKS)

    @settings(
        max_examples=20,
        deadline=None,
        database=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(right | wrong)
    def holds(case):
        case.call_and_validate(checks=CHECKS)
        if parts:
            case.path_parameters = parts
            case.call_and_validate(checks=CHECKS)

    holds()
