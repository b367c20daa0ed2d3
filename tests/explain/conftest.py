import pytest

from tests.engines.conftest import database as any_database  # noqa: F401
from tests.scan.conftest import Shop, shop  # noqa: F401


@pytest.fixture
def anywhere(any_database, tmp_path, monkeypatch, capfd):  # noqa: F811
    """A shop on each engine in turn."""
    return Shop(tmp_path, any_database, monkeypatch, capfd)
