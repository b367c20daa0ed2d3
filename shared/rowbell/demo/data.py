"""The shop's files as they stood on some day. Days are counted back from today, and the data is the same each time."""

import csv
import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb
from sqlglot import exp

DAYS = 112
BY_WEEKDAY = (600, 620, 610, 590, 560, 300, 260)
REGIONS, CHANNELS = {"EU": 0.5, "US": 0.35, "APAC": 0.15}, {"app": 0.6, "web": 0.4}
LOST_APP_ORDERS, CENTS_FOR_EUROS, NO_CUSTOMER, DOUBLED_CUSTOMERS, PAYOUT = 1, 9, 1, 6, 3  # days ago


class Shop:
    def __init__(self, folder: Path, today: date) -> None:
        self.folder, self.today = folder / "data", today
        self.folder.mkdir(parents=True, exist_ok=True)
        self._db = duckdb.connect(config={"autoinstall_known_extensions": False})
        columns = ["id", "created_at", "region", "channel", "customer_id", "status", "amount"]
        staged = self._write("orders", columns, self._orders())
        self._db.execute(f"CREATE TABLE orders AS FROM read_csv({_quoted(staged)})")
        staged.unlink()

    def as_of(self, days_ago: int) -> None:
        """Writes the files as they were at the start of that day."""
        until, path = self.today - timedelta(days=days_ago), self.folder / "orders.parquet"
        self._db.execute(f"COPY (FROM orders WHERE created_at < DATE '{until}' ORDER BY id) TO {_quoted(path)}")
        ids = [*range(1, 2001 - 10 * days_ago), *(range(1, 41) if days_ago == DOUBLED_CUSTOMERS else ())]
        self._write("customers", ["id", "email"], [(n, f"customer{n}{'@' * bool(n % 400)}example.com") for n in ids])
        main = 84_000 - 650 * days_ago - (31_000 if days_ago <= PAYOUT else 0)
        self._write("balances", ["account", "balance"], [("main", f"{main}.50"), ("reserve", "20000.00")])

    def _orders(self) -> list[tuple[object, ...]]:
        chance = random.Random(7)
        rows: list[tuple[object, ...]] = []
        for ago in range(DAYS, 0, -1):
            day = datetime.combine(self.today - timedelta(days=ago), time())
            count = round(BY_WEEKDAY[day.weekday()] * (1 - ago / 1500) * chance.gauss(1, 0.02))
            for second in sorted(chance.sample(range(86_400), count)):
                [region], [channel] = (chance.choices(list(each), list(each.values())) for each in (REGIONS, CHANNELS))
                if ago == LOST_APP_ORDERS and (region, channel) == ("EU", "app"):
                    continue
                lost = 0.4 if (region, channel) == ("US", "web") else 0
                customer = None if ago == NO_CUSTOMER and chance.random() < lost else chance.randint(1, 1800)
                amount = chance.gammavariate(9, 6) * (100 if ago == CENTS_FOR_EUROS and region == "APAC" else 1)
                [status] = chance.choices(("paid", "shipped", "returned"), (5, 14, 1))
                created = day + timedelta(seconds=second)
                rows.append((len(rows) + 1, created, region, channel, customer, status, round(amount, 2)))
        return rows

    def _write(self, name: str, header: list[str], rows: list[tuple[object, ...]]) -> Path:
        with (path := self.folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return path


def _quoted(path: Path) -> str:
    return exp.Literal.string(str(path)).sql("duckdb")
