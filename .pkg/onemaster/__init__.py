"""A fault-injection conformance suite for highly available message brokers."""
