"""What a rule is, and what it says."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from onemaster.topologies.brokers.activemq.xml.model import BrokerConfig, Locker, Locking, LockKind


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Mistake:
    line: int
    message: str
    fix: str
    severity: Severity = Severity.ERROR
    requirement: str | None = None
    """Where it is not the rule's usual one."""


@dataclass(frozen=True)
class Node:
    """The file under judgement, among the others of its group."""

    config: BrokerConfig
    earlier: Sequence[BrokerConfig]
    later: Sequence[BrokerConfig]

    @property
    def alone(self) -> bool:
        return not self.earlier and not self.later

    @property
    def replicates(self) -> bool:
        """Whether it is a side of pure master/slave, where each node rightly keeps a store of its own."""
        peers = [*self.earlier, *self.later]
        return bool(self.config.replication or (len(peers) == 1 and peers[0].replication))


@dataclass(frozen=True)
class Rule:
    name: str
    requirement: str
    checks: tuple[Callable[[Node], Iterator[Mistake]], ...] = ()
    comparisons: tuple[Callable[[BrokerConfig, BrokerConfig], Iterator[Mistake]], ...] = ()
    """Each is given a node and an earlier one, and speaks of lines in the former's file."""
    mended: Callable[[BrokerConfig], BrokerConfig] | None = None
    """The node after a fix that brings other settings into force. What those need is added to the fix."""


@dataclass(frozen=True)
class LintFinding:
    file: str
    line: int
    rule: str
    severity: Severity
    requirement: str
    message: str
    fix: str


def locked_by(config: BrokerConfig, *kinds: LockKind) -> Iterator[tuple[Locking, Locker]]:
    """Yields once if the node takes a lock of one of these kinds."""
    locking = config.store.value.locking
    if locking is None or (locking.enabled.known and not locking.enabled.value):
        return
    # The kind comes first, so that an unknown useLock holds up only the rules of the lock in question.
    if locking.locker.value.kind in kinds and locking.enabled.value:
        yield locking, locking.locker.value
