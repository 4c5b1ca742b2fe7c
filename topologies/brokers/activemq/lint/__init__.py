"""The lint rules: pure functions from the models of one group of nodes to findings."""
