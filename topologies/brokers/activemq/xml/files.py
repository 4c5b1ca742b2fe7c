"""Reads a configuration file as text, however it was saved."""

import codecs
import re

from onemaster.core.errors import SetupError

MAX_BYTES = 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's, which it begins with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNMARKED = (
    (re.compile(rb"[^\0]\0\0\0"), "utf-32-le"),
    (re.compile(rb"\0\0\0[^\0]"), "utf-32-be"),
    (re.compile(rb"[^\0]\0[^\0]\0"), "utf-16-le"),
    (re.compile(rb"\0[^\0]\0[^\0]"), "utf-16-be"),
)
_DECLARED = re.compile(rb"""\s*<\?xml\s[^>]{0,200}?encoding\s*=\s*["']\s*([\w.:-]{1,40})\s*["']""")
# Python has these among its codecs, but they rewrite text: they are not character sets.
_TRANSFORMS = frozenset({"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"})


class ConfigError(SetupError):
    """A file cannot be read as what it should be. The message never quotes a password."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}: {cause}" if line is None else f"{file}:{line}: {cause}")


def read_text(file: str) -> str:
    try:
        with open(file, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(file, None, f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(file, None, f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return decode(file, data)


def decode(file: str, data: bytes) -> str:
    """Every line of the result ends in a bare line feed."""
    encoding = _evident_encoding(data) or _declared_encoding(file, data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding is not None:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise ConfigError(file, line, f"is not valid {encoding}: save it as UTF-8") from None
        # Java's own encoding for properties, and what Western editors mean by "ANSI".
        text = data.decode("latin-1")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _evident_encoding(data: bytes) -> str | None:
    """The bytes outrank the declaration, which an editor leaves alone when it converts a file."""
    marked = (encoding for mark, encoding in _MARKS if data.startswith(mark))
    unmarked = (encoding for pattern, encoding in _UNMARKED if pattern.match(data))
    return next(marked, None) or next(unmarked, None)


def _declared_encoding(file: str, data: bytes) -> str | None:
    declaration = _DECLARED.match(data)
    if declaration is None:
        return None
    name = declaration[1].decode("ascii")
    try:
        encoding = codecs.lookup(name).name
        if encoding.startswith(("utf-8", "utf-16", "utf-32")):
            return None  # a wide encoding would have been evident
        if encoding not in _TRANSFORMS and b"<?xml".decode(encoding) == "<?xml":
            return encoding
    except (LookupError, UnicodeError):
        pass
    raise ConfigError(file, 1, f"the encoding {name} is not supported: save it as UTF-8")
