"""Expectations: pure functions from the earlier points of a series to a band."""
