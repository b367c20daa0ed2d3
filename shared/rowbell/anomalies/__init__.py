"""The life of an anomaly, as pure functions."""
