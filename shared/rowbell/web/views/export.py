"""Anomalies for a spreadsheet."""

import csv
from io import StringIO
from itertools import chain

from rowbell.anomalies.document import FIELDS, TIMES, document
from rowbell.anomalies.listing import ordered
from rowbell.errors import UsageError
from rowbell.model import group_text
from rowbell.store.anomalies import archived
from rowbell.web.routes import Download, view
from rowbell.web.views.anomalies import SortedFilters
from rowbell.web.visit import Visit

LARGEST = 4_000_000  # characters; a Lambda's answer holds 6 MB
FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


@view("/anomalies.csv")
def export(visit: Visit, given: SortedFilters) -> Download:
    """Every anomaly that fits the filters, as CSV."""
    out = StringIO()
    out.write("\ufeff")  # without it, Excel does not read UTF-8
    # Quoted throughout, so that a spreadsheet that splits at semicolons finds no formula inside a cell.
    writer = csv.DictWriter(out, [*FIELDS, "tags", *TIMES], quoting=csv.QUOTE_ALL)
    writer.writeheader()
    closed = given.fitting(archived(visit.store, page=1000)) if given.reaches_archive else ()
    for anomaly in chain(ordered(given.open_ones(visit), given.sort), closed):
        cells = document(anomaly) | {"group": group_text(anomaly.group), "tags": ", ".join(anomaly.tags)}
        writer.writerow({name: _inert(cell) for name, cell in cells.items()})
        if out.tell() > LARGEST:
            raise UsageError("The export would be over 4 MB. Narrow it, such as by `since` and `until`.")
    return Download("anomalies.csv", "text/csv; charset=utf-8", out.getvalue())


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA) else cell
