"""One driver per kind of broker: all that the harness knows of it."""
