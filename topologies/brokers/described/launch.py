"""How a node is started: the files to write for it, and the command to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from onemaster.core.errors import HarnessError, SetupError
from onemaster.core.text import read_text
from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.escaping import ESCAPES
from onemaster.topologies.brokers.described.tables import Value, beside, inner_path
from onemaster.topologies.brokers.described.templates import Command, Template


@dataclass(frozen=True)
class Launch:
    files: Mapping[PurePosixPath, Template]
    local: Command | None
    contained: Command
    place: Place
    """Of the local command."""

    @classmethod
    def read(cls, files: Value, command: Value, container_command: Value) -> "Launch":
        local = Command.read(command) if command or not container_command else None
        contained = Command.read(container_command or command)
        return cls(_read_files(files), local, contained, command.place)

    @property
    def uses(self) -> frozenset[str]:
        templates = (*self.files.values(), *self.contained.words, *(self.local.words if self.local else ()))
        return frozenset(name for template in templates for name in template.uses)

    def command(self, values: Mapping[str, object]) -> list[str]:
        if values["in_container"]:
            return self.contained.render(values)
        if self.local is None:
            raise self.place.error("is missing, so this broker runs only with --runtime=docker")
        return self.local.render(values)

    def render_files(self, values: Mapping[str, object]) -> dict[PurePosixPath, str]:
        return {name: template.render(values) for name, template in self.files.items()}

    def write_files(self, folder: Path, values: Mapping[str, object]) -> None:
        try:
            folder.mkdir(exist_ok=True)
            for name, text in self.render_files(values).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, "utf-8")
        except OSError as error:
            raise HarnessError(f"cannot write the node's configuration: {error}") from error


def _read_files(table: Value) -> dict[PurePosixPath, Template]:
    files: dict[PurePosixPath, Template] = {}
    for name, value in table.entries():
        target = inner_path(name, value.place, "node.folder")
        for other in files:
            if target.is_relative_to(other) or other.is_relative_to(target):
                raise value.place.error(f"clashes with {other}")
        files[target] = _template(target, value)
    return files


def _template(target: PurePosixPath, value: Value) -> Template:
    if isinstance(value.raw, str):
        value = Value({"template": value.raw}, value.place)
    elif not isinstance(value.raw, dict):
        raise value.wrong("the path of a template in quotes, or a table")
    table = value.table("template", "text", "escape")
    if bool(table["template"]) == bool(table["text"]):
        raise value.place.error("needs either a template or a text")
    suffix = target.suffix.removeprefix(".").lower()
    escape = ESCAPES[table["escape"].choice(ESCAPES, suffix if suffix in ESCAPES else "plain")]
    if table["text"]:
        return Template(table["text"].text(), value.place, escape)
    file = str(beside(value.place, table["template"].line()))
    try:
        source = read_text(file)
    except SetupError as error:
        raise value.place.error(str(error)) from None
    return Template(source, value.place, escape, file)
