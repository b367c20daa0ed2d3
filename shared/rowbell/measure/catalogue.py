"""Every metric and rule. Importing their modules registers them."""

from rowbell.measure import metrics, rules, statistics, structure  # noqa: F401
from rowbell.measure.definition import DEFINITIONS

__all__ = ["DEFINITIONS"]
