"""Reads what little matters of a data source: where it points, and whether it can time out."""

import re

from onemaster.topologies.activemq.beans import Bean, Property
from onemaster.topologies.activemq.model import Database, Setting, Undecided
from onemaster.topologies.activemq.settings import Settings, joined

_MAX_WRAPPERS = 5
_WRAPPED = ("targetDataSource", "dataSource")
_URL_NAMES = ("url", "jdbcurl")
_ADDRESS_PARTS = ("serverName", "portNumber", "databaseName")
_TIMEOUT = re.compile(r"(?:socket|read|network)_?timeout(?!\s*=\s*0\b)", re.IGNORECASE)
_EMBEDDED_URL = re.compile(r"jdbc:(?:derby:(?!//)|h2:(?!tcp:|ssl:)|hsqldb:(?:mem|file):|sqlite:)")


def read_database(settings: Settings, holder: Property) -> Database:
    try:
        bean = settings.beans.one(holder)
        for _ in range(_MAX_WRAPPERS):
            if bean and (inner := bean.last(*_WRAPPED)):
                bean = settings.beans.one(inner)
    except Undecided:
        bean = None
    if bean is None:
        return Database(holder.line, embedded=False, has_timeout=False, address=None)
    url = next((each for each in bean.properties if each.name.lower() in _URL_NAMES), None)
    parts = [settings.fill(each) for each in ([url] if url else map(bean.last, _ADDRESS_PARTS)) if each]
    text = "/".join(part.text for part in parts)
    address = _without_options(text)
    return Database(
        (url or bean).line,
        embedded=".derby.jdbc.Embedded" in bean.kind or bool(_EMBEDDED_URL.match(text)),
        has_timeout=bool(_TIMEOUT.search(text)) or _sets_timeout(bean),
        address=address if address and "${" not in address and "#{" not in address else None,
    )


def read_table(settings: Settings, owner: Bean, name: str, default: str) -> Setting[str]:
    """A table's full name, by the `<statements>` of an adapter or a locker."""

    def full_name(statements: Bean) -> Setting[str]:
        prefix = settings.read(statements, "tablePrefix", str, "")
        return joined(name, "", prefix, settings.read(statements, name, str, default))

    table = settings.part(owner.last("statements"), Bean("statements", owner.line), full_name)
    content = table.content
    return content if isinstance(content, Setting) else Setting(name, table.line, content, text="${?}")


def _without_options(url: str) -> str:
    # SQL Server alone names its database among the options.
    database = re.search(r";\s*database(?:Name)?=[^;]*", url, re.IGNORECASE)
    return re.split(r"[?;]", url, maxsplit=1)[0] + (database[0] if database else "")


def _sets_timeout(bean: Bean) -> bool:
    words = [f"{each.name}={each.text}" for each in bean.properties]
    for nested in (one for each in bean.properties for element in each.elements for one in element.walk()):
        words.append(f"{nested.get('key')}={nested.get('value') or nested.text.strip()}")
    return any(map(_TIMEOUT.search, words))
