"""One HTML file that says how things stand. It has no script and loads nothing, so it can be mailed or archived."""

from collections import Counter

from rowbell.stages.home import Home
from rowbell.store.anomalies import open_anomalies
from rowbell.store.tables import TABLES
from rowbell.web.pages import templates
from rowbell.web.series import TREND, CheckFacts, around, read_series
from rowbell.web.static import asset
from rowbell.web.views.overview import table_healths, urgency
from rowbell.web.visit import Visit

MOST_CHARTS = 50
MOST_LISTED = 1000
MOST_TRENDS = 300


def report(home: Home) -> str:
    visit = Visit(home)
    anomalies = sorted(open_anomalies(visit.store), key=urgency, reverse=True)
    tables = table_healths(visit, anomalies)
    trends, room = {}, MOST_TRENDS
    for health in tables:
        if room and (table := visit.store.value(TABLES, health.key)):
            checks = table.checks[:room]
            series = read_series(visit.store, table.key, checks, TREND)
            trends[table.key] = [(CheckFacts.of(check), series[check.name]) for check in checks]
            room -= len(checks)
    return (
        templates()
        .get_template("report.html")
        .render(
            now=visit.now,
            styles=asset("base.css"),
            app_url=None if visit.problem else visit.config.app_url,
            anomalies=anomalies,
            charted=[(anomaly, *around(visit.store, anomaly)) for anomaly in anomalies[:MOST_CHARTS]],
            listed=anomalies[MOST_CHARTS:MOST_LISTED],
            tables=tables,
            states=Counter(table.state for table in tables),
            trends=trends,
            trends_cut=not room,
        )
    )
