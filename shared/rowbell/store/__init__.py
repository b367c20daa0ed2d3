"""One store interface, on SQLite or DynamoDB. What is kept in it is written once, above `Store`."""
