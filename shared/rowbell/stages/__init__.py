"""The use cases, which join configuration, sources, judging and the store."""
