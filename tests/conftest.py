"""What holds for every test: no real AWS account, no skips, and real database servers on demand."""

import os

import pytest

from tests import servers

ON_TRINO = ("trino", "athena", "trino_url")


def pytest_configure(config):
    config.addinivalue_line("markers", "trino: needs a Trino server; run by `make test-trino`")
    # Before collection, so that clients built on import and subprocesses cannot find the developer's account either.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def pytest_itemcollected(item):
    # A fixture that picks its engine by parameter asks for `trino_url` too late for `fixturenames` to show it.
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if "trino_url" in item.fixturenames or any(isinstance(value, str) and value in ON_TRINO for value in parameters):
        item.add_marker("trino")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    """A skip lets a missing engine pass in silence. So does an expected failure, which pytest reports as one."""
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"A skipped test fails the run: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mysql() as url:
        yield url


@pytest.fixture(scope="session")
def trino_url():
    with servers.trino() as url:
        yield url
