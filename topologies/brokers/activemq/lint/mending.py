"""A node as it is after a fix that brings other settings into force."""

from dataclasses import replace
from typing import TypeVar

from onemaster.topologies.brokers.activemq.xml.model import (
    BrokerConfig,
    Locking,
    LockKind,
    Setting,
    StoreKind,
)

T = TypeVar("T")

LEASE = 10_000
RENEWAL = 5000
CLOCK_ERROR = 1000


def with_a_lease(config: BrokerConfig) -> BrokerConfig:
    """Only a JDBC store is told to take one."""
    store = config.store.value
    if store.kind is not StoreKind.JDBC or store.locking is None:
        return with_a_file_lock(config)
    old = store.locking.locker.value
    lease = replace(
        old,
        kind=LockKind.LEASE,
        interval=_set(old.interval, LEASE),
        max_clock_difference=_set(old.max_clock_difference, CLOCK_ERROR),
        database=old.database or store.database,
    )
    locker, period = _set(store.locking.locker, lease), _set(store.locking.keep_alive, RENEWAL)
    return _with(config, replace(store.locking, locker=locker, keep_alive=period))


def with_a_file_lock(config: BrokerConfig) -> BrokerConfig:
    locking = config.store.value.locking
    assert locking
    locker = replace(locking.locker.value, kind=LockKind.FILE, database=None)
    return _with(config, replace(locking, locker=_set(locking.locker, locker)))


def with_locking(config: BrokerConfig) -> BrokerConfig:
    locking = config.store.value.locking
    assert locking
    return _with(config, replace(locking, enabled=_set(locking.enabled, True)))


def with_persistence(config: BrokerConfig) -> BrokerConfig:
    """And with no replication, which has a fix of its own, and would go on hiding the store's lock."""
    persistent = _set(config.persistent, True)
    return replace(config, persistent=persistent, store=config.written_store, replication=None)


def without_replication(config: BrokerConfig) -> BrokerConfig:
    return replace(config, replication=None)


def _with(config: BrokerConfig, locking: Locking) -> BrokerConfig:
    return replace(config, store=_set(config.store, replace(config.store.value, locking=locking)))


def _set(setting: Setting[T], value: T) -> Setting[T]:
    return replace(setting, content=value)
