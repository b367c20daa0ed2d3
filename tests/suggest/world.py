"""Orders up to some time, and `rowbell init` at a fixed moment."""

import random
from datetime import UTC, datetime, timedelta

import yaml

from rowbell.stages.init import init

NOW = datetime(2026, 3, 4, 10, 20)  # a Wednesday
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
COLUMNS = {
    "id": "int", "updated_at": "timestamp", "created_at": "timestamp", "status": "text", "amount": "float",
    "note": "text", "email": "text", "sku": "text", "password": "text",
}  # fmt: skip


def orders(last=NOW, step=2 * HOUR, count=500):
    rng = random.Random(3)
    return [
        {
            "id": n,
            "updated_at": last,
            "created_at": last - step * (count - 1 - n),
            "status": ("open", "NO", "paid")[n % 3],
            "amount": round(rng.uniform(40, 60), 2),
            "note": None if n % 4 else "gift",
            "email": f"user{n % 97}@example.com",
            "sku": f"SKU-{n % 89:05}",
            "password": ("hunter2", "letmein")[n % 2],
        }
        for n in range(count)
    ]


def suggested(shop, *places, tables=()):
    path = shop.folder / "rowbell.yaml"
    places = places or ([shop.database.source["url"]] if "url" in shop.database.source else ["0.parquet"])
    init(places, tables, path, str, lambda: NOW.replace(tzinfo=UTC), lambda done, total: None)
    return yaml.safe_load(path.read_text())


def scan(shop, at=NOW):
    return shop.scan("--dry-run", at=f"{at:%m-%d %H:%M}")


def failed(ran):
    return {(result["metric"], result["column"]) for result in ran.results if result["outcome"] == "fail"}


def kinds(table):
    return {(check.get("metric") or check["rule"], check.get("column")) for check in table["checks"]}
