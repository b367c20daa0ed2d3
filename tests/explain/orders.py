"""Four weeks of orders that end on Sunday 1 March 2026. Sundays are much busier than other days."""

import random
from datetime import datetime, timedelta

COLUMNS = {
    "at": "timestamp", "region": "text", "channel": "text", "paid": "bool", "day": "int", "batch": "text",
    "amount": "float", "coupon": "text",
}  # fmt: skip
LAST_DAY = datetime(2026, 3, 1)


def orders(damage=lambda row: [row], days=29):
    """`damage` gives the rows that stand in for each row of the last day."""
    rng = random.Random(7)
    for start in (LAST_DAY - timedelta(days=n) for n in range(days)):
        for number in range(480 if start.weekday() == 6 else 6):
            row = {
                "at": start + timedelta(hours=number % 24, minutes=30),
                "region": rng.choice(["EU", "US", "US", "Asia", None]),
                "channel": rng.choice(["app", "web", "shop"]),
                "paid": rng.random() < 0.7,
                "day": start.day,
                "batch": f"b{start:%j}",
                "amount": round(rng.uniform(20, 80), 2),
                "coupon": None if rng.random() < 0.05 else f"c{rng.random()}",
            }
            yield from damage(row) if start == LAST_DAY else [row]


def within(group, damage):
    return lambda row: damage(row) if group.items() <= row.items() else [row]


def lost(row):
    return []


def changed(**values):
    return lambda row: [row | values]
