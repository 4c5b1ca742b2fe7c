"""The scenarios, one file per requirement family."""
