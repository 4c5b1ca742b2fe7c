"""The `onemaster` command."""
