"""What can be looked at and done. Importing a module here lists its routes."""

from rowbell.web.views import actions, anomalies, anomaly, export, jobs, notices, overview, tables, widths

__all__ = ["actions", "anomalies", "anomaly", "export", "jobs", "notices", "overview", "tables", "widths"]
