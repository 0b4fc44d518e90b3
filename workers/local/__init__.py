"""Kafka, Redis and the workers as child processes on this machine."""
