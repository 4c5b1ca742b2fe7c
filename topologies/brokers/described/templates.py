"""Jinja templates whose values stay text, and the commands that are made of them."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from onemaster.core.errors import SetupError
from onemaster.core.validation import Place
from onemaster.topologies.brokers.described import escaping
from onemaster.topologies.brokers.described.placeholders import NAMES

ALL_SETTINGS = "settings.*"
_JINJA_FILE = "<template>"


class Template:
    def __init__(
        self, source: str, place: Place, escape: escaping.Escape = escaping.plain, file: str | None = None
    ) -> None:
        """`file` is the template's own, if it does not stand in the driver file."""
        self.place = place
        self._file = file
        self._several_lines = "\n" in source

        @jinja2.pass_context  # which keeps Jinja from folding a constant past it
        def finalize(_: object, value: object) -> str:
            return escape(_as_text(value))

        environment = ImmutableSandboxedEnvironment(
            undefined=jinja2.StrictUndefined,
            finalize=finalize,
            keep_trailing_newline=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.globals.clear()
        try:
            tree = environment.parse(source)
            names = meta.find_undeclared_variables(tree)
            self.uses = frozenset(names | _settings_in(tree))
            """Each placeholder, and each setting as `settings.NAME`."""
            self.conditional = any(tree.find_all((nodes.If, nodes.CondExpr)))
            self._template = environment.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise self._error(error.lineno, str(error.message)) from None
        except (RecursionError, SyntaxError, ValueError) as error:  # Python's limits, met by Jinja's code
            raise self._error(None, f"cannot be compiled: {error}") from None
        if strangers := sorted(names - set(NAMES)):
            line = next((each.lineno for each in tree.find_all(nodes.Name) if each.name == strangers[0]), 1)
            raise self._error(line, f"{strangers[0]} is no placeholder. Choose from: {', '.join(NAMES)}")

    def render(self, values: Mapping[str, object]) -> str:
        try:
            text = self._template.render(values)
            text.encode()
        except Exception as error:  # an expression can raise anything
            frames = traceback.extract_tb(error.__traceback__)
            line = next((each.lineno for each in reversed(frames) if each.filename == _JINJA_FILE), None)
            raise self._error(line, str(error)) from None
        return text

    def _error(self, line: int | None, cause: str) -> SetupError:
        where = [self._file, f"line {line}" if line and self._several_lines else None]
        return self.place.error(": ".join(filter(None, [*where, cause])))


@dataclass(frozen=True)
class Command:
    """No shell reads it: each template gives one argument, whatever its values hold."""

    words: Sequence[Template]

    @classmethod
    def read(cls, words: Sequence[str] | None, place: Place) -> "Command":
        if words is None:
            raise place.error("is missing")
        return cls([Template(word, place / number) for number, word in enumerate(words)])

    def render(self, values: Mapping[str, object]) -> list[str]:
        words = []
        for template in self.words:
            if "\0" in (word := template.render(values)):
                raise template.place.error("an argument cannot hold a NUL character")
            # Dropping one that is empty only because its value is would shift all that follow.
            if word or not template.conditional:
                words.append(word)
        if not (words and words[0]):
            raise self.words[0].place.error("names no program")
        return words


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float | jinja2.Undefined):
        raise ValueError("only text, a number, true or false can be written: name a part, as in client.port")
    return str(value)


def _settings_in(tree: nodes.Template) -> set[str]:
    def is_settings(node: nodes.Node) -> bool:
        return isinstance(node, nodes.Name) and node.name == "settings"

    named = [each.attr for each in tree.find_all(nodes.Getattr) if is_settings(each.node)]
    named += (
        each.arg.value
        for each in tree.find_all(nodes.Getitem)
        if is_settings(each.node) and isinstance(each.arg, nodes.Const)
    )
    as_a_whole = sum(map(is_settings, tree.find_all(nodes.Name))) > len(named)
    if as_a_whole or any(name in ("items", "get", "keys", "values") for name in named):
        return {ALL_SETTINGS}
    return {f"settings.{name}" for name in named}
