"""The live path: event schemas, topics, the Faust worker and the Redis store."""
