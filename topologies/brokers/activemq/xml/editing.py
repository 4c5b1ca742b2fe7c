"""Small changes to the text of an activemq.xml, which leave the rest as its owner wrote it."""

import re
from xml.sax.saxutils import quoteattr

from onemaster.topologies.brokers.activemq.xml.xml_tree import Element, parse

_START_TAG = re.compile(rb"""<([^\s/>:]+:)?([^\s/>]+)((?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>""")
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_END_TAG = re.compile(rb"</[^>]*>")


class Draft:
    """Only ActiveMQ's own tags are changed, and not a `<bean>`. A tag that is not there is no error."""

    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._data = text.encode("utf-8", "replace")

    @property
    def text(self) -> str:
        return self._data.decode()

    def set(self, tag: str, name: str, value: str) -> None:
        if element := self._first(tag):
            self._set(element, name, value)

    def remove(self, name: str, tag: str | None = None) -> None:
        """From that tag, or from every one."""
        for element in reversed(self._elements()):
            if tag in (None, element.name) and (found := self._attribute(element, name)):
                self._replace(*found.span(), b"")

    def put(self, xml: str, tag: str) -> None:
        """As the last child, since it may depend on the others, and in place of any with its name."""
        if not (parent := self._first(tag)):
            return
        start = self._start_tag(parent)
        prefix, indent = start[1] or b"", self._indent(parent)
        child = re.sub(rb"<(/?)", lambda found: found[0] + prefix, xml.encode())
        inner = self._indent(parent.children[-1]) if parent.children else indent + b"    "
        if start[4]:
            closed = b">\n%b%b\n%b</%b%b>" % (inner, child, indent, prefix, start[2])
            self._replace(start.end(3), start.end(), closed)
            return
        after_the_last = len(self._data[: parent.end].rstrip())
        self._replace(after_the_last, after_the_last, b"\n" + inner + child)
        name = parse(self._file, xml).name
        for old in reversed([each for each in parent.children if each.name == name]):
            self._replace(len(self._data[: old.start].rstrip()), self._end_of(old), b"")
        self.remove(name, tag)

    def add_to_urls(self, option: str) -> None:
        """To each JDBC URL that takes its options after a question mark."""
        for element in reversed(self._elements()):
            url = element.get("value")
            if url.startswith(("jdbc:mysql:", "jdbc:mariadb:", "jdbc:postgresql:")):
                self._set(element, "value", f"{url}{'&' if '?' in url else '?'}{option}")

    def _set(self, element: Element, name: str, value: str) -> None:
        quoted = quoteattr(value).encode()
        if found := self._attribute(element, name):
            self._replace(*found.span(2), quoted)
        else:
            after_the_last = self._start_tag(element).end(3)
            self._replace(after_the_last, after_the_last, b" %b=%b" % (name.encode(), quoted))

    def _elements(self) -> list[Element]:
        return parse(self._file, self.text).walk()

    def _first(self, tag: str) -> Element | None:
        return next((each for each in self._elements() if each.name == tag), None)

    def _start_tag(self, element: Element) -> re.Match[bytes]:
        found = _START_TAG.match(self._data, element.start)
        assert found, "the parser has seen it to be well-formed"
        return found

    def _attribute(self, element: Element, name: str) -> re.Match[bytes] | None:
        every = _ATTRIBUTE.finditer(self._data, *self._start_tag(element).span(3))
        return next((each for each in every if each[1] == name.encode()), None)

    def _end_of(self, element: Element) -> int:
        start = self._start_tag(element)
        return (start if start[4] else _END_TAG.match(self._data, element.end) or start).end()

    def _indent(self, element: Element) -> bytes:
        line = self._data[self._data.rfind(b"\n", 0, element.start) + 1 : element.start]
        return line[: len(line) - len(line.lstrip())]

    def _replace(self, start: int, end: int, new: bytes) -> None:
        self._data = self._data[:start] + new + self._data[end:]
