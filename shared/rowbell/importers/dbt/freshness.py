"""The freshness of a source's table."""

import re
from typing import Any

from rowbell.importers.dbt.dbt_utils import hours
from rowbell.importers.dbt.generic import column
from rowbell.importers.dbt.relations import Relation, Relations
from rowbell.importers.draft import NoEquivalent, Written

CAST = re.compile(r"\s*(?:cast\((.+) as timestamp(?:tz)?\)|(.+?)\s*::\s*timestamp(?:tz)?)\s*", re.IGNORECASE)
LEVELS = {"error_after": "critical", "warn_after": "warning"}


def freshness_checks(relation: Relation, relations: Relations) -> list[Written]:
    """A table's settings are laid over its source's, and `null` takes one away."""
    render = relations.templates.render
    wanted: dict[str, Any] = {}
    field = None
    for level in relations.source_settings(relation):
        if "freshness" in level:
            wanted = wanted | level["freshness"] if isinstance(level["freshness"], dict) else {}
        if "loaded_at_field" in level or level.get("loaded_at_query"):
            field = level.get("loaded_at_field")
    limits = {
        key: each for key in LEVELS if isinstance(each := wanted.get(key), dict) and each.get("count") is not None
    }
    if not limits:
        return []
    if not field:
        raise NoEquivalent("it has no loaded_at_field")
    field = str(render(field))
    name = column((found[1] or found[2]) if (found := CAST.fullmatch(field)) else field)
    return [
        {
            "name": f"freshness_{relation.label}{' (warn)' * (key == 'warn_after' and len(limits) > 1)}",
            "metric": "freshness",
            "column": name,
            "where": render(wanted.get("filter")),
            "expect": {"max": hours(render(limit["count"]), render(limit.get("period")))},
            "severity": LEVELS[key],
        }
        for key, limit in limits.items()
    ]
