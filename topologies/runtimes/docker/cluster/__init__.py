"""Nodes and databases as containers."""
