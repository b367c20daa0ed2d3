"""Data-quality monitoring on a laptop, in CI, or serverless in your own AWS account."""
