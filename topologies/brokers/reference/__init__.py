"""The reference broker, known only as a program."""
