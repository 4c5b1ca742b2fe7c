"""ActiveMQ Artemis: a driver file, with its release and its Java taken from the cache."""
