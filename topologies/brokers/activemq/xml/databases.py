"""Reads what matters of a data source: where it points, when it times out, and whether it commits."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from onemaster.topologies.brokers.activemq.xml.beans import Bean, Property
from onemaster.topologies.brokers.activemq.xml.engines import Engine, engine_of
from onemaster.topologies.brokers.activemq.xml.model import Database, Setting, Undecided
from onemaster.topologies.brokers.activemq.xml.settings import Attributes, flag, joined

Options = list[tuple[str, str]]

_MAX_WRAPPERS = 5
_WRAPPED = ("targetDataSource", "dataSource")
_URL_NAMES = ("url", "URL", "uRL", "jdbcUrl")
_DRIVER_NAMES = ("driverClassName", "driverClass", "dataSourceClassName")
_ADDRESS_PARTS = ("serverName", "instanceName", "portNumber", "databaseName", "database")
_SCHEMA_NAMES = ("currentSchema", "defaultSchema", "schema", "defaultCatalog", "catalog")
_USER_NAMES = ("user", "username")
_SESSION_NAMES = ("sessionVariables", "options", "connectionInitSql", "connectionInitSqls", "initSQL")
_NAMES_THAT_MATTER = frozenset(
    name.lower()
    for names in (_URL_NAMES, _DRIVER_NAMES, _ADDRESS_PARTS, _SCHEMA_NAMES, _USER_NAMES, _SESSION_NAMES)
    for name in names
)
_ANY_TIMEOUT = re.compile(
    r"(?:oracle\.\w+\.)?(?:socket|read|network)_?timeout|blockingReadConnectionTimeout", re.I
)
_EMBEDDED_URL = re.compile(r"jdbc:(?:derby:(?!//)|h2:(?!tcp:|ssl:)|hsqldb:(?!hsqls?:|https?:)|sqlite:)")
_LOOPBACK = re.compile(r"(?:^|//|@)(?:localhost|127(?:\.[0-9]+){3}|\[::1\])(?:[:/;\\]|$)", re.I)
_IDLE_LIMIT = re.compile(
    r"\b(wait_timeout|idle_in_transaction_session_timeout)\s*(?:=|\sto\s)\s*'?([0-9]{1,9})\s*(ms|s|min|h)?\b",
    re.I,
)
_MILLISECONDS = {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000}


def read_database(settings: Attributes, holder: Property) -> Database:
    layers: list[Bean] = []
    inner: Property | None = holder
    with suppress(Undecided):  # what is defined elsewhere shows nothing
        while inner and len(layers) <= _MAX_WRAPPERS and (bean := settings.beans.one(inner)):
            layers.append(bean)
            inner = bean.last(*_WRAPPED)
    if not layers:
        return Database(holder.line)
    options = [option for layer in layers for option in _options(settings, layer)]
    url = next(iter(_named(options, *_URL_NAMES)), "")
    base, in_url = _split(url)
    options += in_url
    engine = engine_of(url, *_named(options, *_DRIVER_NAMES), *(layer.kind for layer in layers))
    place = "/".join(filter(None, (base, *_named(options, *_ADDRESS_PARTS))))
    schema = _named(options, *_SCHEMA_NAMES) or _named(options, *_USER_NAMES if engine.user_is_schema else ())
    commits = next(filter(None, (layer.last("defaultAutoCommit", "autoCommit") for layer in layers)), None)
    return Database(
        (layers[-1].last(*_URL_NAMES) or layers[-1]).line,
        engine,
        embedded=bool(re.search(r"\.derby\.jdbc\.\w*Embedded", layers[-1].kind) or _EMBEDDED_URL.match(url)),
        on_loopback=bool(_LOOPBACK.search(place)),
        socket_timeout=_socket_timeout(engine, options),
        idle_limit=_idle_limit(options),
        auto_commit=settings.convert(commits, flag) if commits and commits.text else None,
        address=place if place and _is_plain(place) else None,
        schema="/".join(schema).lower() if all(map(_is_plain, schema)) else None,
    )


def read_table(settings: Attributes, owner: Bean, name: str, default: str) -> Setting[str]:
    """A table's full name, by the `<statements>` of an adapter or a locker."""

    def full_name(statements: Bean) -> Setting[str]:
        prefix = settings.read(statements, "tablePrefix", str, "")
        return joined(name, "", prefix, settings.read(statements, name, str, default))

    table = settings.part(owner.last("statements"), Bean("statements", owner.line), full_name)
    content = table.content
    return content if isinstance(content, Setting) else Setting(name, table.line, content, text="${?}")


def _options(settings: Attributes, bean: Bean) -> Iterator[tuple[str, str]]:
    """Those that matter of its own properties, and of the ones that a pool hands to the driver."""
    for found in bean.properties:
        is_bundle = found.name.lower().endswith("properties")
        if is_bundle or _matters(found.name):
            for text in _texts(settings, found):
                filled = settings.fill(replace(found, text=text)).text
                yield from _pairs(re.split(r"[;\n]", filled)) if is_bundle else [(found.name, filled)]


def _texts(settings: Attributes, found: Property) -> Iterator[str]:
    if found.text:
        yield found.text
        return
    with suppress(Undecided):
        for member in settings.beans.members(found):
            for each in (member, *member.children):
                if _matters(key := each.get("key")):
                    inner = "".join(one.text for one in (each, *each.children))
                    yield f"{key}={each.get('value') or inner.strip()}"
                elif each.name == "value":
                    yield each.text


def _matters(name: str) -> bool:
    return name.lower() in _NAMES_THAT_MATTER or bool(_ANY_TIMEOUT.fullmatch(name))


def _split(url: str) -> tuple[str, Options]:
    base, mark, query = url.partition("?")
    if mark:
        return base, [(name, unquote(value)) for name, value in _pairs(query.split("&"))]
    if url.startswith("jdbc:db2:"):  # its first option follows a colon
        url = re.sub(r":(?=\w+=)", ";", url, count=1)
    base, *rest = url.split(";")
    return base, _pairs(rest)


def _pairs(words: list[str]) -> Options:
    parts = (word.partition("=") for word in words)
    return [(name.strip(), value.strip()) for name, equals, value in parts if equals]


def _named(options: Options, *names: str) -> list[str]:
    wanted = dict.fromkeys(name.lower() for name in names)
    return [value for each in wanted for name, value in options if name.lower() == each]


def _is_plain(text: str) -> bool:
    return "${" not in text and "#{" not in text and not text.startswith("ENC(")


def _socket_timeout(engine: Engine, options: Options) -> int | None:
    if not engine.timeout_names:
        values = [value for name, value in options if _ANY_TIMEOUT.fullmatch(name)]
    elif engine.ignores_case:
        values = _named(options, *engine.timeout_names)
    else:
        values = [value for name, value in options if name in engine.timeout_names]
    # Drivers differ on whether the URL or a property wins, so the worst one counts.
    lengths = [int(each) if re.fullmatch(r"[0-9]{1,12}", each) else 0 for each in filter(_is_plain, values)]
    if not values or 0 in lengths:
        return 0
    return (
        max(lengths) * engine.timeout_unit if engine.timeout_names and len(lengths) == len(values) else None
    )


def _idle_limit(options: Options) -> int:
    found = _IDLE_LIMIT.search(";".join(_named(options, *_SESSION_NAMES)))
    if found is None:
        return 0
    unit = found[3] or ("s" if found[1].lower() == "wait_timeout" else "ms")
    return int(found[2]) * _MILLISECONDS[unit.lower()]
