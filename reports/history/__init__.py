"""A history: its events, how it is read, and what became of each message."""
