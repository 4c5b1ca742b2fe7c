"""This machine: its processes, relays and clocks, and the user's cache."""
