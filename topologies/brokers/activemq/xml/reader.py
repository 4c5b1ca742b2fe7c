"""Turns an activemq.xml into a `BrokerConfig`. Nothing that the file names is opened or contacted."""

import re
from collections.abc import Mapping
from dataclasses import replace

from onemaster.core.text import read_text
from onemaster.topologies.brokers.activemq.xml.beans import Bean
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    BrokerConfig,
    Doubt,
    Handler,
    HandlerKind,
    Replication,
    Scheduler,
    Setting,
    Store,
    StoreKind,
    Undecided,
)
from onemaster.topologies.brokers.activemq.xml.settings import Attributes, below, flag, strict_flag
from onemaster.topologies.brokers.activemq.xml.stores import read_store
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError, Element, parse

DEFAULT_NAME = "localhost"

_HANDLERS = {kind.value: kind for kind in HandlerKind}


def read_config(file: str, values: Mapping[str, str]) -> BrokerConfig:
    """`values` fill its placeholders. Raises `ConfigError` for a file that cannot be understood."""
    return parse_config(file, read_text(file, encodings=None), values)


def parse_config(file: str, text: str, values: Mapping[str, str]) -> BrokerConfig:
    return read_broker(*open_broker(file, text, values))


def open_broker(file: str, text: str, values: Mapping[str, str]) -> tuple[Attributes, Bean]:
    root = parse(file, text)
    settings = Attributes(file, root, values)
    return settings, _the_broker(settings, root)


def read_broker(settings: Attributes, broker: Bean) -> BrokerConfig:
    broker_flag = strict_flag if broker.is_tag else flag
    name = _name(settings, broker)
    data = settings.read(broker, "dataDirectory", str, "activemq-data", "dataDirectoryFile")
    persistent = settings.read(broker, "persistent", broker_flag, True)
    store = written_store = _store(settings, broker, name, data)
    if persistent.known and not persistent.value:  # the broker then ignores any adapter
        store = Setting("persistenceAdapter", persistent.line, Store(StoreKind.MEMORY, persistent.line))
    return BrokerConfig(
        file=settings.file,
        line=broker.line,
        name=name,
        persistent=persistent,
        deletes_on_startup=settings.read(broker, "deleteAllMessagesOnStartup", broker_flag, False),
        store=store,
        written_store=written_store,
        handler=settings.part(
            broker.last("ioExceptionHandler"),
            Bean(HandlerKind.DEFAULT.value, broker.line),
            lambda bean: _handler(settings, bean),
        ),
        scheduler=_scheduler(
            settings,
            broker,
            settings.read(broker, "schedulerSupport", broker_flag, False),
            below(data, "schedulerDirectory", name, "scheduler"),
        ),
        replication=_replication(settings, broker),
        notes=tuple(dict.fromkeys(settings.notes)),
    )


def _the_broker(settings: Attributes, root: Element) -> Bean:
    brokers = settings.beans.brokers()
    if len(brokers) > 1:
        cause = f"a second broker, after the one on line {brokers[0].line}: give each a file of its own"
        raise ConfigError(settings.file, brokers[1].line, cause)
    if not brokers:
        if root.namespace.startswith("urn:activemq"):
            cause = "this configures ActiveMQ Artemis; only ActiveMQ Classic's activemq.xml is understood"
        else:
            cause = "no <broker> of ActiveMQ's namespace is in it; imports are never opened"
        raise ConfigError(settings.file, root.line, cause)
    try:
        broker = settings.beans.bean(brokers[0])
    except Undecided as undecided:
        raise ConfigError(settings.file, undecided.doubt.line, undecided.doubt.reason) from None
    if broker.kind != "broker":
        raise ConfigError(settings.file, broker.line, "the broker is made by a factory, which is never run")
    return broker


def legal_name(name: str) -> str:
    """The broker replaces other characters, so two names that look different can end up equal."""
    return re.sub(r"[^a-zA-Z0-9._:-]", "_", name)


def _name(settings: Attributes, broker: Bean) -> Setting[str]:
    name = settings.read(broker, "brokerName", legal_name, DEFAULT_NAME)
    if not name.known:
        return name
    # Its setter replaces the stock name and no other, and does so even when it is given false.
    last = broker.last("brokerName", "useLocalHostBrokerName")
    if last and last.name == "useLocalHostBrokerName" and name.value == DEFAULT_NAME:
        settings.note(last.line, "Each node is named after its host, so no two may share a host name.")
        return Setting("brokerName", last.line, HOST_NAME, text=HOST_NAME)
    return replace(name, text=name.value)


def _store(settings: Attributes, broker: Bean, name: Setting[str], data: Setting[str]) -> Setting[Store]:
    own = Bean("kahaDB", broker.line)
    home = below(data, "directory", name, "KahaDB")
    return settings.part(
        broker.last("persistenceAdapter") or broker.last("persistenceFactory"),
        own,
        lambda adapter: read_store(settings, adapter, name, home if adapter is own else None),
    )


def _handler(settings: Attributes, bean: Bean) -> Handler:
    if bean.kind not in _HANDLERS:
        raise settings.unknown(bean, "IO exception handler")
    kind = _HANDLERS[bean.kind]
    return Handler(
        kind,
        ignores_all=settings.read(bean, "ignoreAllErrors", flag, False),
        ignores_no_space=settings.read(bean, "ignoreNoSpaceErrors", flag, True),
        no_space_message=settings.read(bean, "noSpaceMessage", str, "space"),
        ignores_sql=settings.read(bean, "ignoreSQLExceptions", flag, kind is HandlerKind.DEFAULT),
        sql_message=settings.read(bean, "sqlExceptionMessage", str, ""),
        pauses_connectors=settings.read(bean, "stopStartConnectors", flag, kind is not HandlerKind.DEFAULT),
    )


def _scheduler(
    settings: Attributes, broker: Bean, enabled: Setting[bool], default: Setting[str]
) -> Scheduler:
    def of_store(store: Bean) -> Scheduler:
        if store.kind == "inMemoryJobSchedulerStore":
            return Scheduler(enabled, replace(default, line=store.line), in_memory=True)
        if store.kind != "kahaDBJobScheduler":
            raise settings.unknown(store, "scheduler store")
        directory = settings.read(store, "directory", str, "activemq-data/delayedDB")
        return Scheduler(enabled, directory, purges=settings.read(store, "purgeStoreOnStartup", flag, False))

    if holder := broker.last("jobSchedulerStore"):
        own = settings.part(holder, Bean("kahaDBJobScheduler", holder.line), of_store).content
        return (
            Scheduler(enabled, Setting("directory", own.line, own, text="${?}"))
            if isinstance(own, Doubt)
            else replace(own, has_own_store=True)
        )
    directory = settings.read(broker, "schedulerDirectory", str, "", "schedulerDirectoryFile")
    return Scheduler(enabled, directory if directory.given else replace(default, line=enabled.line))


def _replication(settings: Attributes, broker: Bean) -> Replication | None:
    places = [(found.name, found.line)] if (found := broker.last("masterConnectorURI")) else []
    if services := broker.last("services"):
        for element in services.elements or (None,):
            one = replace(services, elements=(element,)) if element else services
            try:
                beans = [settings.beans.bean(each) for each in settings.beans.members(one)]
            except Undecided:
                continue  # a service from another file; with no connector, the stricter lock rules apply
            places += ((bean.kind, bean.line) for bean in beans if bean.kind == "masterConnector")
    if not places:
        return None
    return Replication(*places[0], settings.read(broker, "shutdownOnMasterFailure", flag, False))
