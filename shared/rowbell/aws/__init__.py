"""The wiring of the deployed stack: its clients, queues and rules, and what its handlers share."""
