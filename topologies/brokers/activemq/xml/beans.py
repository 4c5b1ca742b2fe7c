"""One view of the ways to write a bean: ActiveMQ's own tags, Spring's `<bean>`, and Blueprint's."""

import re
from collections import defaultdict
from dataclasses import dataclass

from onemaster.topologies.brokers.activemq.xml.model import Doubt, Undecided
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError, Element

MAX_LINKS = 20
MAX_STEPS = 50_000

_ACTIVEMQ_NAMESPACES = ("http://activemq.apache.org/schema/core", "http://activemq.org/config/1.0", "")
_PROPERTY_NAMESPACE = "http://www.springframework.org/schema/p"
_TAGS = {
    f"org.apache.activemq.{name}": tag
    for name, tag in {
        "broker.BrokerService": "broker",
        "xbean.XBeanBrokerService": "broker",
        "broker.ft.MasterConnector": "masterConnector",
        "broker.scheduler.memory.InMemoryJobSchedulerStore": "inMemoryJobSchedulerStore",
        "store.SharedFileLocker": "shared-file-locker",
        "store.jdbc.DefaultDatabaseLocker": "database-locker",
        "store.jdbc.JDBCIOExceptionHandler": "jDBCIOExceptionHandler",
        "store.jdbc.JDBCPersistenceAdapter": "jdbcPersistenceAdapter",
        "store.jdbc.LeaseDatabaseLocker": "lease-database-locker",
        "store.jdbc.Statements": "statements",
        "store.jdbc.adapter.TransactDatabaseLocker": "transact-database-locker",
        "store.kahadb.FilteredKahaDBPersistenceAdapter": "filteredKahaDB",
        "store.kahadb.KahaDBPersistenceAdapter": "kahaDB",
        "store.kahadb.MultiKahaDBPersistenceAdapter": "mKahaDB",
        "store.kahadb.scheduler.JobSchedulerStoreImpl": "kahaDBJobScheduler",
        "store.memory.MemoryPersistenceAdapter": "memoryPersistenceAdapter",
        "util.DefaultIOExceptionHandler": "defaultIOExceptionHandler",
        "util.LeaseLockerIOExceptionHandler": "leaseLockerIOExceptionHandler",
    }.items()
}
# Some documentation prints these without the element that should wrap them.
_WRAPPERS = (
    (re.compile(r".+-locker"), "locker"),
    (re.compile(r".+IOExceptionHandler"), "ioExceptionHandler"),
    (re.compile(r"kahaDB|mKahaDB|(?:jdbc|memory|journal)PersistenceAdapter"), "persistenceAdapter"),
)
_COLLECTIONS = ("list", "set", "array")
_REFERENCE_ATTRIBUTES = ("bean", "local", "parent", "component-id")


@dataclass(frozen=True, repr=False)
class Property:
    """It holds one of text, a reference to a bean, or inline elements."""

    name: str
    line: int
    text: str | None = None
    reference: str | None = None
    elements: tuple[Element, ...] = ()
    unwrapped: bool = False


@dataclass(frozen=True, repr=False)
class Bean:
    kind: str
    """ActiveMQ's tag for it, or else its class."""
    line: int
    properties: tuple[Property, ...] = ()
    """In the order in which the broker sets them, which decides between two that set the same thing."""
    is_tag: bool = False

    def last(self, *names: str) -> Property | None:
        return next((each for each in reversed(self.properties) if each.name in names), None)


class Beans:
    def __init__(self, file: str, root: Element) -> None:
        self._file = file
        self._steps = 0
        self._elements = root.walk()
        self._named: dict[str, list[Element]] = defaultdict(list)
        for element in self._elements:
            for name in _names(element):
                self._named[name].append(element)

    def brokers(self) -> list[Element]:
        return [each for each in self._elements if each.get("abstract") != "true" and self._is_broker(each)]

    def one(self, holder: Property) -> Bean | None:
        """The bean that a property holds."""
        members = self.members(holder)
        if len(members) > 1:
            raise ConfigError(self._file, holder.line, f"{holder.name} holds {len(members)} beans: keep one")
        return self.bean(members[0]) if members else None

    def members(self, holder: Property) -> list[Element]:
        if holder.text:
            reason = f"{holder.name} is given as text, where a bean should be"
            raise Undecided(
                Doubt(self._file, holder.line, reason, "Nest the bean here, or refer to it as #id.")
            )
        found = [self._find(holder.reference, holder.line)] if holder.reference else holder.elements
        members: list[Element] = []
        for element in map(self._follow, found):
            members += map(self._follow, element.children) if element.name in _COLLECTIONS else [element]
        return [each for each in members if each.name not in ("null", "description")]

    def bean(self, element: Element) -> Bean:
        self._spend(element)
        if element.name != "bean":
            kind = "broker" if element.name == "brokerService" else element.name
            return Bean(kind, element.line, tuple(_tag_properties(element)), is_tag=True)
        lineage = self._lineage(element)
        if any(each.get("factory-method") or each.get("factory-bean") for each in lineage):
            return Bean("a factory's product", element.line)
        properties = {each.name: each for one in reversed(lineage) for each in _bean_properties(one)}
        return Bean(_kind(lineage), element.line, tuple(properties.values()))

    def _is_broker(self, element: Element) -> bool:
        if element.name != "bean":
            return element.name in ("broker", "brokerService") and element.namespace in _ACTIVEMQ_NAMESPACES
        try:
            return _kind([element] if element.get("class") else self._lineage(element)) == "broker"
        except Undecided:
            return False

    def _lineage(self, element: Element) -> list[Element]:
        lineage = [element]
        while parent := lineage[-1].get("parent"):
            if len(lineage) > MAX_LINKS:
                raise self._endless(element)
            lineage.append(self._follow(self._find(parent, lineage[-1].line)))
        return lineage

    def _follow(self, element: Element) -> Element:
        for _ in range(MAX_LINKS):
            self._spend(element)
            if element.name == "alias":
                element = self._find(element.get("name"), element.line)
            elif element.name == "ref":
                element = self._find(
                    next(filter(None, map(element.get, _REFERENCE_ATTRIBUTES)), ""), element.line
                )
            else:
                return element
        raise self._endless(element)

    def _spend(self, element: Element) -> None:
        """References let a small file visit one large bean over and over."""
        self._steps += 1 + len(element.attributes) + len(element.children)
        if self._steps > MAX_STEPS:
            cause = f"following its beans takes more steps than the limit of {MAX_STEPS}"
            raise ConfigError(self._file, element.line, cause)

    def _endless(self, element: Element) -> ConfigError:
        cause = f"beans refer to one another in a circle, or in a chain of more than {MAX_LINKS}"
        return ConfigError(self._file, element.line, cause)

    def _find(self, name: str, line: int) -> Element:
        found = self._named.get(name, [])
        if len(found) == 1:
            return found[0]
        if found:
            reason = f"the bean '{name}' is defined {len(found)} times, and which one applies is not known"
            fix = "Lint a copy that keeps only the definition in use."
        else:
            reason = f"the bean '{name}' is not defined in this file, and imports are never opened"
            fix = "Lint a copy that has the bean's definition in it."
        raise Undecided(Doubt(self._file, line, reason, fix))


def _names(element: Element) -> set[str]:
    names = {element.get("id")}
    if element.name == "bean":
        names.update(re.split(r"[,;\s]+", element.get("name")))
    elif element.name == "alias":
        names.add(element.get("alias"))
    return names - {""}


def _kind(lineage: list[Element]) -> str:
    for each in lineage:
        if each.name != "bean":
            return each.name
        if name := each.get("class"):
            return _TAGS.get(name, name)
    return "a bean with no class"


def _tag_properties(element: Element) -> list[Property]:
    properties = []
    # Java's DOM hands over attributes sorted by name, and they are set before any nested element.
    for attribute in sorted(element.attributes, key=lambda each: each.name):
        text = attribute.text.strip()
        if attribute.namespace or attribute.name == "id":
            continue
        if text == "#null":
            properties.append(Property(attribute.name, attribute.line))
        elif text.startswith("#") and not text.startswith(("##", "#{")):
            properties.append(Property(attribute.name, attribute.line, reference=text[1:]))
        else:
            text = text[1:] if text.startswith("##") else text
            properties.append(Property(attribute.name, attribute.line, text))
    for child in element.children:
        wrapper = next((name for pattern, name in _WRAPPERS if pattern.fullmatch(child.name)), None)
        if wrapper:
            properties.append(Property(wrapper, child.line, elements=(child,), unwrapped=True))
        elif child.name == "property":
            properties.append(_spring_property(child))
        else:
            properties.append(_nested(child.name, child))
    return properties


def _bean_properties(element: Element) -> list[Property]:
    if element.name != "bean":
        return _tag_properties(element)
    properties = [_spring_property(child) for child in element.children if child.name == "property"]
    for namespace, name, text, line in sorted(element.attributes, key=lambda each: each.name):
        if namespace == _PROPERTY_NAMESPACE and name.endswith("-ref"):
            properties.append(Property(_camel_case(name.removesuffix("-ref")), line, reference=text.strip()))
        elif namespace == _PROPERTY_NAMESPACE:
            properties.append(Property(_camel_case(name), line, text))
    return properties


def _camel_case(name: str) -> str:
    return re.sub(r"-(\w)", lambda found: found[1].upper(), name)


def _spring_property(element: Element) -> Property:
    name = element.get("name")
    name = name[:1].lower() + name[1:]  # Spring accepts either case for the first letter
    if value := element.attribute("value"):
        return Property(name, value.line, value.text)
    if reference := element.attribute("ref"):
        return Property(name, reference.line, reference=reference.text.strip())
    return _nested(name, element)


def _nested(name: str, element: Element) -> Property:
    inner = tuple(each for each in element.children if each.name not in ("description", "null"))
    if len(inner) == 1 and inner[0].name == "value":
        return Property(name, inner[0].line, inner[0].text)
    return Property(name, element.line, None if inner else element.text.strip() or None, elements=inner)
