"""The Docker runtime: each node in a container of its own, on a network that can really be partitioned."""
