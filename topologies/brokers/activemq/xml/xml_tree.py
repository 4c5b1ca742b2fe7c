"""Parses XML into elements that know the line of each attribute. It expands no entities and opens nothing."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from onemaster.core.errors import SetupError

MAX_DEPTH = 100
MAX_ELEMENTS = 20_000
MAX_ATTRIBUTES = 500

_SEPARATOR = "\x1f"  # no XML text can hold it
_ENCODING = re.compile(r"""encoding\s*=\s*["']\s*([\w.:-]{1,40})""")
_DECLARATION = re.compile(r"\s*<\?xml\s[^>]*\?>")
_TAG_NAME = re.compile(rb"<[^\s/>]+")
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_ENTITY = re.compile(rb"&(?!#|(?:amp|lt|gt|quot|apos);)")
_NO_ENTITIES = "entities are never expanded: write the value in its place, or use a ${placeholder}"


class ConfigError(SetupError):
    """A file cannot be read as what it should be. The message never quotes a password."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}: {cause}" if line is None else f"{file}:{line}: {cause}")


class Attribute(NamedTuple):
    namespace: str
    name: str
    text: str
    line: int


@dataclass(eq=False, repr=False)
class Element:
    namespace: str
    name: str
    line: int
    attributes: list[Attribute]
    children: list["Element"] = field(default_factory=list)
    text: str = ""
    start: int = 0
    end: int = 0
    """Where its start tag and its end tag begin, in the text's UTF-8."""

    def attribute(self, name: str) -> Attribute | None:
        return next((each for each in self.attributes if each.name == name and not each.namespace), None)

    def get(self, name: str) -> str:
        found = self.attribute(name)
        return found.text.strip() if found else ""

    def walk(self) -> list["Element"]:
        """Itself and all below it, in the file's order."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += reversed(found[-1].children)
        return found


def parse(file: str, text: str) -> Element:
    if not text.strip():
        raise ConfigError(file, None, "is empty")
    if declaration := _DECLARATION.match(text):
        for name in _ENCODING.findall(declaration[0]):
            try:
                "<".encode(name)
            except (LookupError, UnicodeError):
                raise ConfigError(file, 1, f"declares the unknown encoding {name}: make it UTF-8") from None
        # The text is already decoded, so the encoding that it declares no longer holds.
        text = re.sub(".", " ", declaration[0]) + text[declaration.end() :]
    return _Builder(file, text.encode("utf-8", "replace")).build()


class _Builder:
    def __init__(self, file: str, data: bytes) -> None:
        self._file = file
        self._data = data
        self._document = Element("", "", 0, [])
        self._open: list[tuple[Element, list[str]]] = [(self._document, [])]
        self._count = 0
        self._parser = expat.ParserCreate("utf-8", _SEPARATOR)

    def build(self) -> Element:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = lambda text: self._open[-1][1].append(text)
        parser.StartDoctypeDeclHandler = self._doctype
        parser.SkippedEntityHandler = self._skipped_entity
        try:
            parser.Parse(self._data, True)
        except expat.ExpatError as error:
            cause = f"not well-formed XML, at column {error.offset + 1}: {expat.ErrorString(error.code)}"
            raise ConfigError(self._file, error.lineno, cause) from None
        return self._document.children[0]

    def _refusal(self, cause: str) -> ConfigError:
        return ConfigError(self._file, self._parser.CurrentLineNumber, cause)

    def _doctype(self, _name: str, _system: str | None, _public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise self._refusal(f"the DOCTYPE has declarations of its own; {_NO_ENTITIES}")

    def _skipped_entity(self, _name: str, _is_parameter: bool) -> None:
        raise self._refusal(_NO_ENTITIES)

    def _start(self, tag: str, given: dict[str, str]) -> None:
        self._count += 1
        if len(self._open) > MAX_DEPTH:
            raise self._refusal(f"elements nest deeper than the limit of {MAX_DEPTH}")
        if self._count > MAX_ELEMENTS:
            raise self._refusal(f"there are more elements than the limit of {MAX_ELEMENTS}")
        if len(given) > MAX_ATTRIBUTES:
            raise self._refusal(f"an element has more attributes than the limit of {MAX_ATTRIBUTES}")
        attributes = [
            Attribute(*_split(name), text, line)
            for (name, text), line in zip(given.items(), self._attribute_lines(), strict=True)
        ]
        element = Element(*_split(tag), self._parser.CurrentLineNumber, attributes)
        element.start = self._parser.CurrentByteIndex
        self._open[-1][0].children.append(element)
        self._open.append((element, []))

    def _end(self, _tag: str) -> None:
        element, pieces = self._open.pop()
        element.text, element.end = "".join(pieces), self._parser.CurrentByteIndex

    def _attribute_lines(self) -> list[int]:
        """Expat tells only where a tag begins, so the tag, known by now to be well-formed, is read again."""
        counted = self._parser.CurrentByteIndex
        line = self._parser.CurrentLineNumber
        lines = []
        found = _TAG_NAME.match(self._data, counted)
        while found and (found := _ATTRIBUTE.match(self._data, found.end())):
            line += self._data.count(b"\n", counted, found.start(1))
            counted = found.start(1)
            # Where a DOCTYPE names an external DTD, expat drops unknown entities from attributes in silence.
            if _ENTITY.search(found[2]):
                raise ConfigError(self._file, line, _NO_ENTITIES)
            if found[1].partition(b":")[0] != b"xmlns":
                lines.append(line)
        return lines


def _split(qualified: str) -> tuple[str, str]:
    namespace, _, name = qualified.rpartition(_SEPARATOR)
    return namespace.strip(), name
