"""From a failing point back to the data: its rows, and the segments that drove it. docs/explain.md has the method."""
