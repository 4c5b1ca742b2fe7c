"""The Docker engine, and the labelled things in it."""
