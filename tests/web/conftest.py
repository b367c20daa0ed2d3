import pytest

from tests.web.site import build, served


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return build(tmp_path_factory.mktemp("project"))


@pytest.fixture
def site(project, tmp_path):
    with served(tmp_path, project) as site:
        yield site
