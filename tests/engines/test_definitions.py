"""Every metric and rule, on every engine, gives what plain Python gives."""

import pytest

from rowbell.measure.catalogue import DEFINITIONS
from tests.engines import oracle
from tests.engines.samples import every_check, metric, sample


def test_the_suite_covers_every_definition():
    used = {check.get("metric") or check["rule"] for check in every_check()}
    assert used | {"changed_percent"} == DEFINITIONS.keys() == oracle.METRICS.keys() | oracle.RULES.keys()


@pytest.mark.parametrize(("seed", "size"), [(1, 120), (2, 0)])
def test_every_definition_equals_plain_python(project, seed, size):
    table = project.write(sample(seed, size, project.database.holds_nan))
    project.conforms(table, [*every_check(), metric("changed_percent", lookback="1d")])
