"""A PostgreSQL source whose password is in Secrets Manager."""

from rowbell.aws import secrets
from rowbell.aws.clients import client


class Shop:
    PASSWORD = "p@ss/w#rd-7c1"
    DATA = """
    CREATE TABLE orders AS SELECT n AS id, nullif(n, 7) AS customer FROM generate_series(1, 100) AS n;
    DO $$ BEGIN FOR n IN 0..999 LOOP EXECUTE format('CREATE VIEW t%s AS SELECT 1 AS id', n); END LOOP; END $$
    """

    def __init__(self, cloud, url, folder):
        self.cloud, self.url, self.path = cloud, url % "${secret:shop}", folder / "rowbell.yaml"
        client("secretsmanager").create_secret(Name="shop", SecretString=self.PASSWORD)

    def set_password(self, password):
        client("secretsmanager").put_secret_value(SecretId="shop", SecretString=password)
        secrets._fetch.cache_clear()

    def apply(self, *tables, options=(), top=""):
        entries = "".join(f"  - {{source: shop, {table}}}\n" for table in tables)
        self.path.write_text(f"{top}\nsources:\n  shop: {{url: '{self.url}'}}\ntables:\n{entries}")
        return self.cloud.cli("apply", "-c", self.path, *options)
