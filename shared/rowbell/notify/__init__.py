"""Which destination is told what and when, and one module per channel."""
