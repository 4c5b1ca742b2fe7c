"""`onemaster broker`: run one node of the reference broker in the foreground."""

from onemaster.broker_ref.launch import add_arguments, run

__all__ = ["add_arguments", "run"]
