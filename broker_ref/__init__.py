"""The reference broker."""
