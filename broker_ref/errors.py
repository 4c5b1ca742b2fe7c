"""The ways a node's work can end, by what the node does next."""


class StoreError(Exception):
    """The store or the lock could not be reached. A master steps down, and the node tries again."""


class LockLost(StoreError):
    """The lock is, or may be, another node's."""


class Shutdown(Exception):
    """The node exits, because its settings say so or because carrying on would be unsafe."""

    exit_code = 1


class Refusal(Shutdown):
    """The settings or the stored data cannot be used, and trying again would not help."""

    exit_code = 2
