import pytest

from tests.notify.receivers import Receiver
from tests.notify.world import HOOK, World


@pytest.fixture
def world():
    return World(notify=[{"webhook": HOOK}], sources={"shop": {"url": "duckdb:///shop.duckdb"}})


@pytest.fixture
def receiver(world):
    made = Receiver(world.clock)
    yield made
    made.server.shutdown()
    made.server.server_close()
    assert made.faults == []
