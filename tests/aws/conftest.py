from uuid import uuid4

import psycopg
import pytest

from tests.aws.cloud import Cloud
from tests.aws.shop import Shop


@pytest.fixture
def cloud():
    with Cloud(SourceSecrets="shop,other", NotifySecrets="hooks/*", Buckets="lake") as cloud:
        yield cloud
        assert not cloud.denied


@pytest.fixture(scope="session")
def shop_url(postgres_url):
    """A database of its own, read by a role that needs a password."""
    name = f"shop_{uuid4().hex[:8]}"
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{Shop.PASSWORD}'")
        admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        url = f"postgresql://{name}:%s@{admin.info.host}:{admin.info.port}/{name}"
        with psycopg.connect(url.replace(":%s", ""), password=Shop.PASSWORD) as owner:
            owner.execute(Shop.DATA)
        yield url
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"DROP ROLE {name}")


@pytest.fixture
def shop(cloud, shop_url, tmp_path):
    return Shop(cloud, shop_url, tmp_path)
