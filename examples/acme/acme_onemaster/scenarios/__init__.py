"""They run with the built-in suite."""
