"""The ways in which the harness, and not the broker, can be at fault."""


class SetupError(Exception):
    """Something is missing or wrongly given. The message says what to do."""


class HarnessError(Exception):
    """A fault did not take hold or heal, or a service did not start: no verdict can be given."""


class FaultNotFelt(HarnessError):
    """The fault was healed, but nothing had run into it."""
