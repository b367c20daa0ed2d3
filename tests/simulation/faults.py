"""A world in which everything that can go wrong does, as a seed decides."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from unittest import mock

from rowbell.errors import AwsError, UsageError
from rowbell.notify.notice import Refusal
from rowbell.stages.queued.letters import Letter
from rowbell.stages.triage import Command
from rowbell.stages.triggers import trigger
from rowbell.store.anomalies import open_anomalies
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store
from tests.simulation.world import MOST_RECEIVES, START, World, config_of

STEADY, FLAKY, DEAD = (f"https://{name}.example.com/hook" for name in ("steady", "flaky", "dead"))
CONFIG = f"""
notify: [{{webhook: "{STEADY}"}}, {{webhook: "{FLAKY}"}}, {{webhook: "{DEAD}"}}]
defaults: {{source: shop, time: ts, schedule: hourly}}
tables:
  - table: orders
    triggers: [{{s3: "s3://lake/orders/"}}]
    checks:
      - {{name: hourly rows, metric: row_count, bucket: hour, lookback: 2h, group_by: [region], expect: {{min: 6}}}}
      - {{name: age, metric: freshness, expect: {{max: 1}}}}
      - {{name: amounts, rule: not_null, column: amount, lookback: 4w}}
  - table: refunds
    strategy: incremental
    checks:
      - {{name: new rows, metric: row_count, expect: {{min: 0}}}}
"""
STORM = timedelta(hours=4)


class Crash(BaseException):
    """The function dies, and none of its handlers of exceptions sees it."""


class Unreliable:
    """A backend whose every call is a moment at which something may happen."""

    def __init__(self, backend, world):
        self.backend, self.world = backend, world

    def get(self, *arguments):
        self.world.before("read")
        return self.backend.get(*arguments)

    def query(self, *arguments):
        self.world.before("read")
        return self.backend.query(*arguments)

    def write_batch(self, writes):
        self.world.in_part(writes, self.backend.write_batch)

    def transact(self, writes):
        self.world.before("write")
        self.backend.transact(writes)
        self.world.after()


class Stormy(World):
    def __init__(self, seed, backend=None):
        backend = backend or Sqlite()
        super().__init__(config_of(CONFIG), backend)
        self.chance, self.happened = random.Random(seed), Counter()
        self.rate = self.chance.choice([0.005, 0.015, 0.04])
        self.store, self.depth, self.commands = Store(Unreliable(backend, self)), 0, []
        outage = START + self.chance.uniform(0, 3) * STORM  # in one storm out of three
        self.outage = outage, outage + timedelta(minutes=self.chance.uniform(5, 70))

    def run(self):
        ids = random.Random(self.chance.random())  # some orders follow from ids, and a seed must repeat its run
        with mock.patch("secrets.token_hex", lambda size: ids.randbytes(size).hex()):
            self._storm()
            self._calm()
        return self

    def _storm(self):
        while self.now < START + STORM:
            self.now += timedelta(minutes=self.chance.choice([1, 1, 2, 5, 9]))
            self.source_is_down = self.outage[0] <= self.now < self.outage[1]
            self.attempt(self.tick)
            self.act()
            while ready := self.ready():
                self.deliver(self.chance.choice(ready))

    def _calm(self):
        self.rate, self.source_is_down = 0, False
        for message in self.dead:  # a redrive
            message.receives = 0
            self.messages.append(message)
        # The long waits let the dead destination's notices, the last of them too, be given up.
        for minutes in (*[6] * 4, 45, 45, 6, 25 * 60, 6, 25 * 60, 6, 6):
            self.round(minutes=minutes)

    def happens(self, what, weight=1):
        if happens := self.chance.random() < weight * self.rate:
            self.happened[what] += 1
        return happens

    def before(self, step):
        if self.depth < 2 and self.happens("a race", 2):
            self.depth += 1
            self.race()
            self.depth -= 1
        if self.happens("throttling", 0.3):
            raise AwsError("Throttled.")
        if step != "read" and self.happens(f"a crash before a {step}"):
            raise Crash

    def after(self, step="write"):
        if self.happens(f"a crash after a {step}"):
            raise Crash

    def in_part(self, items, take, step="write"):
        self.before(step)
        if self.happens("a partly failed batch"):
            take([item for item in items if self.chance.random() < 0.5])
            raise AwsError("Some were not taken.")
        take(items)
        self.after(step)

    def race(self):
        """Another function runs in the middle of this one. It may have the very same message."""
        if (ready := self.ready()) and self.chance.random() < 0.6:
            self.deliver(self.chance.choice(ready))
        elif self.chance.random() < 0.5:
            self.attempt(self.tick)
        else:
            self.triage()
            for message in [it for it in self.ready() if isinstance(it.body, Command)][-1:]:
                self.deliver(message)

    def act(self):
        if self.chance.random() < 0.04:
            self.attempt(lambda: trigger(self.store, ["s3://lake/orders/new.csv"], ()))
        if self.chance.random() < 0.03:
            self.attempt(self.ask)
        if self.chance.random() < 0.1:
            self.triage()

    def triage(self):
        if anomalies := sorted(
            open_anomalies(Store(self.store.backend.backend)), key=lambda it: (it.detected_at, it.series)
        ):
            number, status = len(self.commands), self.chance.choice([None, None, "in_progress", "corrected", "allowed"])
            change = {"status": status} if status else {"assignee": f"person {number}"}
            anomaly = self.chance.choice(anomalies)
            self.commands.append(
                Command(id=str(number), anomalies=anomaly.id, by="bo", note=f"note {number}", **change)
            )
            super().send("verdicts", [Letter(self.commands[-1])])
            self.happened["triage"] += 1

    def attempt(self, action):
        with suppress(Crash, AwsError):
            action()

    def send(self, queue, letters):
        def take(some):
            for letter in some:
                for _ in range(1 + self.happens("a duplicate", 5)):
                    World.send(self, queue, [letter])
                    if self.happens("a delay", 4):
                        self.messages[-1].visible += timedelta(minutes=self.chance.choice([1, 3, 10, 30, 90]))

        self.in_part(letters, take, "send")

    def deliver(self, message):
        try:
            self.handle(message)
            done = not self.happens("a lost acknowledgement", 3)
        except (Crash, AwsError):
            done = False
        except UsageError:
            # Such as reopening an anomaly whose series has another by now.
            assert isinstance(message.body, Command)
            done = True
            self.commands = [None if command == message.body else command for command in self.commands]
        message.visible = self.now + timedelta(minutes=self.chance.choice([0.5, 1, 5, 16]))
        if message in self.messages and (done or message.receives >= MOST_RECEIVES):
            self.messages.remove(message)
            self.dead += [] if done else [message]

    def hear(self, destination, notice):
        self.before("notice")
        if destination.address == DEAD or (destination.address == FLAKY and self.happens("a refusal", 15)):
            raise Refusal("it answered 503")
        super().hear(destination, notice)
        self.after("notice")
