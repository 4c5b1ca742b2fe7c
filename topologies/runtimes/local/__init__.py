"""The local runtime: every node and service is a process on this machine, on loopback."""
