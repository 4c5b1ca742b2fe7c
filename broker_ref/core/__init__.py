"""The STOMP broker with no I/O: frames and store results go in, effects come out."""
