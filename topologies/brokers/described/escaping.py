"""Keeps a value text, whatever kind of file it is put into. Each raises ValueError if it cannot."""

import json
import re
from collections.abc import Callable
from xml.sax import saxutils

import javaproperties

Escape = Callable[[str], str]

# An attribute's white space would be folded if it were written bare.
_XML_ENTITIES = {'"': "&quot;", "'": "&apos;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# JSON leaves these bare. TOML forbids the first, and YAML forbids the rest or takes them for line breaks.
_BARE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_CONTROL_OR_BREAK = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def xml(value: str) -> str:
    if _NOT_IN_XML.search(value):
        raise ValueError("a value holds a control character, which XML cannot hold")
    return saxutils.escape(value, _XML_ENTITIES)


def double_quoted(value: str) -> str:
    """What goes between the quotes."""
    quoted = json.dumps(value, ensure_ascii=False)
    return _BARE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted[1:-1])


def is_one_line(text: str) -> bool:
    """Not `isprintable`, which refuses a no-break space and the joiners of many scripts."""
    return not _CONTROL_OR_BREAK.search(text)


def plain(value: str) -> str:
    """Nothing is known of the syntax, so a value may at least not begin a line of its own."""
    if not is_one_line(value):
        raise ValueError("a value holds a line break or a control character")
    return value


ESCAPES: dict[str, Escape] = {
    "xml": xml,
    "properties": javaproperties.escape,
    "toml": double_quoted,
    "json": double_quoted,
    "yaml": double_quoted,
    "yml": double_quoted,
    "plain": plain,
}
