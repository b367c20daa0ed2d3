"""rowbell.yaml as frozen pydantic models."""
