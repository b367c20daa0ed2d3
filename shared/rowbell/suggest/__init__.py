"""Suggests the checks of a first rowbell.yaml from a bounded look at the data. docs/init.md has the method."""
