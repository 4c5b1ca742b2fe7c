"""Links between containers, and their faults."""
