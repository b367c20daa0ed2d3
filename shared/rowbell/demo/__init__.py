"""A made-up web shop, with planted incidents and two weeks of scans behind it."""
